"""Seeded sessions with a game's program that goes wrong, in what it says or in how it says it."""

import contextlib
import functools
import json
import random
import sys
from pathlib import Path
from unittest import mock

import numpy as np

from sparring.core.errors import GameError, SparringError
from sparring.envs.catalog import make_env, open_game
from sparring.envs.config import EnvConfig
from sparring.envs.programs import games
from sparring.envs.programs.process import Process
from sparring.envs.workers.env_batch import Activity
from sparring.envs.workers.program_env_batch import ProgramEnvBatch
from sparring.envs.workers.records import START, moves_layout
from sparring.envs.workers.step_writer import ContractError
from tests.envs.programs.counting import Counting
from tests.fuzz.misbehaving import FAULTS, HARMLESS, SILENT
from tests.fuzz.mutations import DEEP, bytes_spoilt, tree_spoilt

CONFIG = EnvConfig(id="exec:game")
ANSWERS = 16  # a session has more


def _names(count, form):
    return ",".join(form % number for number in range(count))


# As JSON's text, since Python could not write some of them.
_LONG = f'"{"x" * 10**6}"'
EXTREMES = [
    *("256", "257", "131072", "131073", "9" * 4000, "9" * 10**5, "0." + "1" * 10**5, "1e39"),
    *("1e999", "-0", "NaN", "-Infinity", '"\udcff\udcfe"', '"\\ud800"', '"\\u001b[2J"', _LONG),
    *("[" * depth + "0" + "]" * depth for depth in (5, 33, 64, 65, 190)),
    *('{"a":' * depth + "[0]" + "}" * depth for depth in (5, 190, 50_000)),
    *('{"a.b":[0],"a":{"b":[0]}}', '{"":[0]}', '{"\\u001b":[0]}', '{"seat":0,"seat":[0]}'),
    f"{{{_LONG}:[0]}}",
    f"{{{_LONG}:null}}",
    f"[{_LONG},{_LONG}]",
    f"[{_LONG}{',0' * 10**5}]",  # as an array of text, 400 GB
    f"[0{',0' * 10**5}]",
    "[" + _names(131_071, '"%d"') + ',"131070"]',
    "{" + _names(50_000, '"%d":0') + "}",
    DEEP,
]


class SpoilingProcess:
    """Spoils one of its answers, or every answer from that one on."""

    def __init__(self, seed):
        rng = random.Random(seed)
        self.seed, self.games, self.left = seed, Counting(), rng.randrange(ANSWERS)
        self.way = rng.choice(["tree", "tree", "bytes", "extreme"])
        self.goes_on = rng.random() < 0.2

    def answer(self, line):
        reply, self.left = self.games.reply(json.loads(line)), self.left - 1
        rng = random.Random(f"{self.seed} spoils")
        if self.left >= 0 or (self.left < -1 and not self.goes_on):
            return json.dumps(reply).encode()
        if self.way == "bytes":
            return bytes_spoilt(rng, json.dumps(reply).encode())
        if self.way == "tree":
            return json.dumps(tree_spoilt(rng, reply)).encode()
        return with_text(tree_spoilt(rng, reply, ["HERE"]), rng.choice(EXTREMES))

    def close(self):
        pass

    kill = close


class DeclaringProcess(SpoilingProcess):
    """One member has the same extreme value in every answer, so it may be accepted."""

    MEMBERS = ("seats", "actions", "methods", "kwargs", "to_move", "legal", "observe", "result")

    def __init__(self, member, text):
        self.member, self.text, self.games = member, text, Counting()

    def answer(self, line):
        reply = self.games.reply(request := json.loads(line))
        for part in (reply, *reply.get("answers", ())):
            if isinstance(part, dict) and self.member in part:
                part[self.member] = "HERE"
        for at, call in enumerate(request.get("calls", ())):
            if call[0] == self.member:
                reply["answers"][at] = "HERE"
        return with_text(reply, self.text)


def with_text(reply, text):
    return json.dumps(reply).replace('"HERE"', text).encode(errors="surrogateescape")


@contextlib.contextmanager
def talking_to(start):
    """`start` gives each process. Any error must be short, and safe for a terminal."""
    try:
        with mock.patch.object(games, "Process", lambda *_: start()), np.errstate(over="ignore"):
            yield
    except (ContractError, SparringError) as error:  # a worker reports both alike
        text = str(error)
        assert text.isprintable() and len(text) < 2000, text[:200]
        assert "could not be created" not in text, text  # which wraps any other exception
        raise GameError(text) from error


def play():
    """The records of a few steps."""
    with contextlib.closing(open_game(CONFIG)) as game:
        game.render(0)
        if game.visibility().describes_moves:
            game.describe_moves(0, [0], 0)
        batch = ProgramEnvBatch(game.spec, game.another, Activity(""))
        starts = np.array([(0, True, True), (1, True, True)], START).tobytes()
        moves = np.zeros(2, moves_layout(game.spec)).tobytes()
        return [batch.start(starts).tobytes(), *(batch.step(moves).tobytes() for _ in range(12))]


def spoilt_answer(seed):
    with talking_to(lambda: SpoilingProcess(seed)):
        play()
        if seed % 16 == 0:
            make_env(CONFIG)


def extreme_member(member, number):
    with talking_to(lambda: DeclaringProcess(member, EXTREMES[number])):
        play()


@functools.cache
def clean_records():
    with talking_to(lambda: DeclaringProcess(None, "")):
        return play()


def faulty_process(fault, number):
    """A real one. A harmless fault changes nothing, and any other is an error."""
    root, timeout = Path(__file__).parents[2], 0.3 if fault in SILENT else 120
    script = f"import runpy, sys; sys.path.append({str(root)!r}); "
    script += "runpy.run_module('tests.fuzz.misbehaving', run_name='__main__')"
    words = [sys.executable, "-IS", "-c", script, fault, str(number)]
    try:
        with talking_to(lambda: Process(words, timeout)):
            records = play()
    except GameError as error:
        assert fault not in HARMLESS and ("hangs" in str(error)) == (fault in SILENT), error
        raise
    assert fault in HARMLESS and records == clean_records()


EXTREME_MEMBERS = [(m, number) for m in DeclaringProcess.MEMBERS for number in range(len(EXTREMES))]
FAULTY_PROCESSES = [(fault, number) for number in (3, 0, 1, 2, 8, 15) for fault in FAULTS]
