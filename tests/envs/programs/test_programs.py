"""A game in another program: its command, its answers, its faults and its processes."""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from sparring.core.errors import GameError, UsageError
from sparring.envs.catalog import canonical_id, make_env, names_code, open_game
from sparring.envs.checking.report import check_game
from sparring.envs.config import EnvConfig
from sparring.envs.programs.command import words_of
from sparring.envs.programs.process import Process
from sparring.envs.workers.env_batch import Activity, SerialEnvBatch
from sparring.envs.workers.program_env_batch import ProgramEnvBatch
from sparring.envs.workers.records import START, moves_layout
from sparring.search.run import require_searchable
from tests.manual.pages import ROOT

SCRIPT = Path(__file__).with_name("counting.py")
BOXES = ROOT / "examples/boxes"


def counting(*arguments, **settings):
    command = shlex.join([sys.executable, "-IS", str(SCRIPT), *arguments])
    return EnvConfig(id=f"exec:{command}", **settings)


def opened(*arguments, **settings):
    return contextlib.closing(open_game(counting(*arguments, **settings)))


def play(game):
    game.reset(0)
    for _ in range(3):
        game.step({0: 0})


def assert_ended(pids):
    for _ in range(300):
        running = {p.pid for p in psutil.process_iter(["status"]) if p.info["status"] != "zombie"}
        if running.isdisjoint(pids):
            return
        time.sleep(0.1)
    raise AssertionError(f"one of {pids} still runs")


def test_a_command_is_split_without_a_shell_and_its_paths_become_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my game.js").touch()
    Path("run").mkdir()
    name = canonical_id(r'exec:node "my game.js" run $HOME; *.js C:\a #b')
    game = str(Path.cwd() / "my game.js")
    assert words_of(name) == ["node", game, "run", "$HOME;", "*.js", r"C:\a", "#b"]
    assert canonical_id(name) == name and names_code(name)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "names no program"),
        ("a\0b", "names no program"),
        ("node 'a", "opens a quote"),
        ("no-such-program-here", "There is no program 'no-such-program-here'"),
        (shlex.quote(str(SCRIPT)), "could not be started: Permission denied"),
    ],
)
def test_a_command_that_cannot_start_is_explained(command, message):
    with pytest.raises((GameError, UsageError), match=message):
        open_game(EnvConfig(id=f"exec:{command}"))


def test_its_spaces_are_inferred_and_search_is_refused():
    spec = make_env(counting(perfect_information=True)).spec
    (role,) = spec.roles
    assert spec.kind == "competitive" and role.action.names == ("one", "two")
    assert [field.name for field in role.observation] == ["obs.count", "obs.seat"]
    with pytest.raises(UsageError, match="exec: games cannot"):
        require_searchable(spec)


def test_kwargs_reach_it_and_unknown_ones_are_refused():
    assert min(check_game(counting(kwargs={"goal": 40})).lengths) > 18
    with pytest.raises(UsageError, match=r"env.kwargs.gaol is not an .* Did you mean goal"):
        open_game(counting(kwargs={"gaol": 40}))


def test_it_describes_positions_and_moves():
    with opened() as game:
        count = game.reset(0).views[0].obs["count"][0]
        assert game.render(1) == f"The count is {count}."
        assert [game.describe_moves(0, [1], seat) for seat in (0, 1)] == [["add 2"], [None]]


def test_a_batch_takes_two_messages_a_step_and_plays_as_its_games_do_alone(monkeypatch):
    sent, answer = [], Process.answer
    monkeypatch.setattr(Process, "answer", lambda *call: sent.append(call) or answer(*call))
    starts = np.array([(seed, True, True) for seed in range(20)], START).tobytes()
    moves = np.zeros(20, moves_layout(spec := make_env(counting()).spec)).tobytes()
    with opened() as game:
        records, messages = [], []
        for kind in (ProgramEnvBatch, SerialEnvBatch):
            batch = kind(spec, game.another, Activity(""))
            sent.clear()
            records.append([batch.start(starts).tobytes()])
            records[-1] += [batch.step(moves).tobytes() for _ in range(15)]
            messages.append(len(sent))
    assert records[0] == records[1] and len(set(records[0])) > 8
    assert messages[0] <= 1 + 2 * 15 < messages[1]


def test_a_batch_too_large_for_one_message_is_split():
    with opened("wide") as first:
        games = [first.another() for _ in range(120)]  # 18 MB of observations
        for seed, game in enumerate(games):
            game.begin_reset(seed)
        assert games[-1].views()[0].obs["count"].shape == (50_000,)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("version", r'"protocol": 2.* speaks only "protocol": 1'),
        ("crash", r"ended \(exit code 3\).* On stderr it printed `oh \\x1b\[2J no`"),
        ("orphan", r"ended \(exit code 3\)"),
        ("hang", r"hangs: no answer in 3 seconds.* `oh \\x1b\[2J no`"),
        ("debug", r"printed `turn \\x1b\[2J 3`, which is not JSON.* on stderr"),
        ("twice", r'sent `\{"id": 1, .* with 1 answer was due'),
        ("flood", r"over 16 MiB in one line.* `xxx+ \.\.\. x+`"),
        ("field", r'is `\{"to_move".*, without \w+. Answer with to_move, legal and observe'),
        ("null", r"observe\(\)\['count'\] is \[null\]. Give only numbers"),
    ],
)
def test_a_fault_is_quoted_safely(fault, message):
    timeout = 3 if fault == "hang" else 30
    with pytest.raises(GameError, match=message) as raised, opened(fault, timeout=timeout) as game:
        play(game)
    assert str(raised.value).isprintable() and len(str(raised.value)) < 1200


@pytest.mark.parametrize(
    ("fault", "message"),
    [("unseeded", "same seed and moves went differently"), ("shared", "disturb each other")],
)
def test_the_check_finds_state_outside_the_game(fault, message):
    (finding,) = check_game(counting(fault)).findings
    assert message in finding.text and ".py" not in finding.text


def test_its_stderr_is_passed_on(capsys):
    with opened("log") as game:
        play(game)
    assert capsys.readouterr().err == "turn 3\n"


def test_closing_ends_the_program_and_its_children(capsys):
    with opened("child"):
        pass
    _, program, child = capsys.readouterr().err.split()
    assert_ended([int(program), int(child)])


def test_they_also_end_when_we_are_killed():
    script = (
        "import sys, time; from sparring.envs.programs.process import Process\n"
        "process = Process(sys.argv[1:], 30)\n"
        "while process.answer(b'{\"kwargs\": {}}'): time.sleep(0.1)"
    )
    command = [sys.executable, "-c", script, *words_of(counting("child").id)]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as ours:
        ours.stderr.readline()
        started = [each.pid for each in psutil.Process(ours.pid).children(recursive=True)]
        ours.kill()
    assert len(started) == 3  # with the guard
    assert_ended(started)


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_the_javascript_adapter_asks_for_a_default_export(tmp_path):
    (game := tmp_path / "game.mjs").write_text("export class Game {}")
    command = shlex.join(["node", str(BOXES / "adapter.mjs"), str(game)])
    with pytest.raises(GameError, match="name a file that has: export default class"):
        open_game(EnvConfig(id=f"exec:{command}"))


@pytest.mark.skipif(not (shutil.which("mcs") and shutil.which("node")), reason="needs mcs and node")
def test_the_csharp_example_is_the_javascript_game(tmp_path):
    subprocess.run(["mcs", f"-out:{tmp_path}/boxes.exe", *BOXES.glob("*.cs")], check=True)
    commands = [
        ["mono", tmp_path / "boxes.exe"],
        ["node", BOXES / "adapter.mjs", BOXES / "boxes.mjs"],
    ]
    seen = []
    for command in commands:
        config = EnvConfig(id=f"exec:{shlex.join(map(os.fspath, command))}", kwargs={"size": 3})
        with contextlib.closing(open_game(config)) as game:
            next(seed for seed in range(999) if game.reset(seed).views[0].obs[0])
            steps = [game.step({0: line}) for line in 1 + np.random.default_rng(0).permutation(23)]
        views = [view for step in steps for view in step.views]
        seen.append([[(v.seat, list(v.obs), list(v.legal)) for v in views], steps[-1].reward])
    assert seen[0] == seen[1] and seen[0][1] in ([1, -1], [-1, 1])
