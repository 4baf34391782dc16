import jax
import pytest

from sparring.config.schema import RunConfig
from sparring.evaluation.arena import Arena
from sparring.rollout.runtime import EnvRuntime
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.opponents.nash_table import TABLE, NashTable
from tests.circular import PAPER, POLICY_SPEC, ROCK, SCISSORS, RockPaperScissors, always


@pytest.fixture(scope="module")
def arena():
    return Arena(EnvRuntime(RockPaperScissors(rock=2)), jax.devices()[:1], num_envs=8)


class Rig:
    def __init__(self, arena, folder, **league):
        config = RunConfig(env={"id": "x"}, league={"sampler": "nash", **league}, eval={"games": 8})
        self.matchmaker = Matchmaker(config, POLICY_SPEC, folder)
        self.table = NashTable(config, POLICY_SPEC, arena, self.matchmaker)

    def add(self, *moves):
        for move in moves:
            self.matchmaker.add(always(move).weights)
        self.table.admit(0)
        self.table.publish()
        return self.matchmaker.roster.probabilities().tolist()


def test_the_draw_follows_the_mixture_as_counters_arrive(arena, tmp_path):
    rig = Rig(arena, tmp_path)
    assert rig.add(ROCK) == [1]
    assert rig.add(PAPER) == [0, 1]
    assert rig.add(SCISSORS) == pytest.approx([0.25, 0.5, 0.25])
    rig.matchmaker.forget(2)
    assert rig.add() == [0, 1]


def test_the_table_and_its_cost_stay_bounded_and_it_keeps_an_old_champion(arena, tmp_path):
    rig = Rig(arena, tmp_path, capacity=20)
    rig.add(PAPER)
    for _ in range(9):
        before = arena.games
        probabilities = rig.add(ROCK, ROCK, ROCK)
        assert 0 < arena.games - before <= 8 * (2 * TABLE + 1)
    assert (
        len(rig.table.ids) == TABLE and rig.matchmaker.roster.ids[0] == 0 and probabilities[0] == 1
    )


def test_every_included_agent_enters_the_table(arena, tmp_path):
    rig = Rig(arena, tmp_path, include=["runs"], frozen=True)
    for index, move in enumerate([ROCK] * 5 + [PAPER]):
        rig.matchmaker.include(always(move).weights, f"run-{index}")
    assert rig.add() == [0.25] * 4 + [0, 0]
    assert rig.add() == [0] * 5 + [1]
