"""Whatever a game's program answers, it is used or refused with a clear error."""

import json
import random

import numpy as np
import pytest

from sparring.core.errors import GameError, SparringError
from sparring.envs.config import EnvConfig
from sparring.envs.programs.games import first_game
from sparring.envs.programs.protocol import Program
from sparring.envs.workers.env_batch import Activity
from sparring.envs.workers.program_env_batch import ProgramEnvBatch
from sparring.envs.workers.records import START, moves_layout
from sparring.envs.workers.step_writer import ContractError
from tests.envs.programs.counting import Counting
from tests.fuzz.caps import needs_caps
from tests.fuzz.mutations import DEEP, bytes_spoilt, tree_spoilt
from tests.fuzz.test_readers import Trial, sweep

pytestmark = [needs_caps, pytest.mark.filterwarnings("ignore:overflow encountered in cast")]


class SpoilingProcess:
    """Spoils one of its answers."""

    def __init__(self, rng):
        self.rng, self.games, self.left = rng, Counting(), rng.randrange(16)

    def answer(self, line):
        reply, self.left = self.games.reply(json.loads(line)), self.left - 1
        whole = json.dumps(reply).encode()
        if self.left != -1:
            return whole
        reshaped = json.dumps(tree_spoilt(self.rng, reply)).encode()
        ways = [reshaped, bytes_spoilt(self.rng, whole), DEEP.encode()]
        return self.rng.choices(ways, [20, 10, 1])[0]

    def close(self):
        pass

    kill = close


def play(seed):
    try:
        game = first_game(Program(SpoilingProcess(random.Random(seed)), {}), EnvConfig(id="exec:x"))
        game.render(0), game.describe_moves(0, [0], 0)
        batch = ProgramEnvBatch(game.spec, game.another, Activity(""))
        batch.start(np.array([(0, True, True), (1, True, True)], START).tobytes())
        for _ in range(8):
            batch.step(np.zeros(2, moves_layout(game.spec)).tobytes())
    except (ContractError, SparringError) as error:  # a worker reports both alike
        assert str(error).isprintable() and len(str(error)) < 1200, str(error)
        raise GameError from error


@sweep(500, 20_000)
def test_a_spoilt_answer_is_used_or_refused(seeds):
    trial = Trial()
    for seed in seeds:
        trial(seed, play, seed)
    trial.assert_clear()
