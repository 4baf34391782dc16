"""The mixture of a run's snapshots, and its distillation."""

import numpy as np
import pyspiel
import pytest

import sparring
from sparring.agents.mixture import mixed
from sparring.agents.weights import PolicySpec
from sparring.cli.agents import find_game
from sparring.core.errors import UsageError
from sparring.evaluation.payoffs import Payoffs
from sparring.nets.config import NetworkConfig
from sparring.players.agent import Agent
from sparring.runs.agent_names import mixture_shares, read_agent
from sparring.training.inputs import read_included
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.selection.distillation import distil
from tests import runs
from tests.agents.made_up import random_weights
from tests.circular import POLICY_SPEC, RockPaperScissors
from tests.config.test_resolve import config_of

GAME = "tests.circular:RockPaperScissors"
# Large steps without averaging, so that self-play goes round the three moves.
CYCLING = {
    "steps": 80_000,
    "rollout": {"envs": 64, "length": 4, "updates": 16},
    "learner": {"average": False, "lr": 0.01, "final_lr_share": 1, "entropy_weight": 0.1},
    "eval": {"games": 64, "every": 100},
}


def exploitability(probs):
    return (RockPaperScissors().pays @ probs).max()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return runs.train(GAME, tmp_path_factory.mktemp("cycling"), CYCLING)


def test_the_distilled_mixture_becomes_champion_where_self_play_cycles(run):
    def probs(name):
        return sparring.load(name).probs(np.ones((4096, 1)))[0].mean(0)

    summary = runs.summary(run)
    assert summary["champion_details"]["distilled"]
    assert exploitability(probs(f"{run}@{summary['champion'] - 1}")) > 0.25
    assert exploitability(probs(run)) < 0.1
    assert probs(run) == pytest.approx(probs(f"{run}@mixture"), abs=0.04)
    assert sparring.load(run).value(np.ones((1, 1))).shape == (1,)


def test_a_mixture_is_refused_where_one_network_is_needed(run):
    with pytest.raises(UsageError, match="draws among several networks"):
        read_agent(f"{run}@mixture")


def test_an_included_mixture_counts_as_one_opponent_and_is_drawn_by_its_shares(run, tmp_path):
    settings = ("league.sampler=uniform", "league.opponents=256")
    config = config_of(GAME, f"league.include=[{run}@mixture, random]", *settings)
    matchmaker = Matchmaker(config, POLICY_SPEC, tmp_path)
    matchmaker.include_all(*read_included(config.league.include, POLICY_SPEC))
    matchmaker.restore(*matchmaker.state())
    drawn = []
    for round in range(20):
        matchmaker.draw(round)
        drawn += map(matchmaker.source, matchmaker.occupants[0, matchmaker.offered[0]])
    for name, share in (mixture_shares(f"{run}@mixture") | {"random": 1}).items():
        assert drawn.count(name) / len(drawn) == pytest.approx(share / 2, abs=0.025)


def test_players_that_only_oppose_get_no_share_but_shape_the_mixture():
    """Rock and scissors are the candidates. Paper beats rock, so scissors is needed too."""
    table = Payoffs.empty(3, RockPaperScissors.spec)
    scores, games = (RockPaperScissors().pays + 1) / 2, np.full((3, 3), 10**6)
    table.sums[:3] = games, games * scores, games * scores**2
    assert table.mixture([0, 2]) == pytest.approx({0: 2 / 3, 2: 1 / 3}, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["none", "gru"])
def test_distillation_weights_each_network_by_its_reach(memory):
    """One network always passes and one always bets, so a seat that has passed passes again."""
    game = find_game(["random"], "openspiel:kuhn_poker")
    network = NetworkConfig(hidden=(16,), memory=memory)
    policy_spec = PolicySpec(spec=game.runtime.spec, network=network)
    biases = 9 * np.eye(2, dtype="f4")
    pure = [policy_spec.zeros() | {"player/actor/head/bias": each} for each in biases]
    start = random_weights(policy_spec)
    with game.runtime:
        student = distil(game.arena(), policy_spec, mixed(pure, [1, 3]), start, 1000, (0,))
    agent = Agent(policy_spec, student)
    first = pyspiel.load_game("kuhn_poker").new_initial_state().child(0).child(1)
    opening, remembered = agent.probs([first.information_state_tensor()])
    facing_a_bet, _ = agent.probs(
        [first.child(0).child(1).information_state_tensor()], None, remembered
    )
    assert opening[0] == pytest.approx([0.25, 0.75], abs=0.03)
    assert facing_a_bet[0, 0] > 0.95
