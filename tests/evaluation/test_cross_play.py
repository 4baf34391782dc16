import jax
import numpy as np
import pytest

from sparring.cli.printouts.eval import result_lines
from sparring.evaluation.arena import Arena
from sparring.evaluation.config import EvalConfig
from sparring.evaluation.cross_play import cross_play
from sparring.evaluation.final import choose_champion
from sparring.evaluation.ladder import Ladder
from sparring.evaluation.outcome import Outcome
from sparring.evaluation.round_robin import Entrant, play_round_robin
from sparring.rollout.runtime import EnvRuntime
from tests.evaluation.test_arena import POLICY_SPEC, expert
from tests.probes import RepeatedTurns

# A seat gains 2 by always being right, and loses 2 if the others always are.
RIGHT, WRONG = expert(50), expert(-50)


class Together(RepeatedTurns):
    spec = RepeatedTurns.spec.model_copy(update={"kind": "cooperative"})


@pytest.fixture(scope="module")
def arena():
    return Arena(EnvRuntime(Together()), jax.devices()[:1], num_envs=6)


def test_a_cell_has_only_the_first_seats_games_and_a_mean_has_one_sample_a_seed():
    first_seat = [[9, 11], [1, 3], [5, 3], [7, 9]]
    outcomes = [
        Outcome(np.arange(4) % 2, np.zeros(4), np.array([a, -99.0, b, -99.0]))
        for a, b in first_seat
    ]
    result = cross_play(outcomes, 2)
    assert (result["games"], result["returns"]) == (2, [[10, 2], [4, 8]])
    assert result["returns_ci95"][0][1] == pytest.approx([0.04, 3.96], abs=1e-3)
    assert (result["self_play_mean"], result["cross_play_mean"]) == (9, 3)
    assert result["self_play_ci95"] == pytest.approx([7.04, 10.96], abs=1e-3)
    assert result["cross_play_ci95"] == [3, 3]  # the luck of its two cells cancels


def test_several_cooperative_agents_give_the_ordered_table(arena):
    document = play_round_robin(
        arena, "game", [Entrant("right", RIGHT), Entrant("wrong", WRONG)], 6, 0
    )
    assert document["cross_play"]["returns"] == [[0, 2], [-2, 0]]
    assert [line.split() for line in result_lines(document)[-4:]] == [
        ["1", "right", "0", "+-0", "2.00", "+-0"],
        ["2", "wrong", "-2.00", "+-0", "0", "+-0"],
        ["self-play", "mean", "0", "(0", "to", "0)"],
        ["cross-play", "mean", "0", "(0", "to", "0)"],
    ]


def test_one_game_gives_a_table_without_intervals_and_one_agent_gives_none(arena):
    entrants = [Entrant("same", RIGHT)] * 2
    assert result_lines(play_round_robin(arena, "game", entrants, 1, 0))[-1].endswith("(-)")
    assert "cross_play" not in play_round_robin(arena, "game", entrants[:1], 6, 0)


def test_given_partners_fitness_and_the_final_go_by_the_return_with_them(arena):
    ladder = Ladder(arena, POLICY_SPEC, EvalConfig(games=6))
    members = [WRONG.weights, RIGHT.weights]
    assert [each.fitness for each in ladder.measure(members, (0,))] == [0, 0]
    ladder.partners = [RIGHT, WRONG]
    assert [each.fitness for each in ladder.measure(members, (0,))] == [-1, 1]
    assert choose_champion(arena, [WRONG, RIGHT], 2, 6, (0,), ladder.partners) == 1
