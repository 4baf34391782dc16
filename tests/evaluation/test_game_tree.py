import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import exploitability
from open_spiel.python.policy import Policy, TabularPolicy

from sparring.agents.mixture import mixed
from sparring.agents.weights import PolicySpec
from sparring.envs.python.openspiel_adapter import OpenSpielGame
from sparring.evaluation import game_tree
from sparring.evaluation.game_tree import GameTree, NotExactError
from sparring.nets.config import NetworkConfig
from sparring.players import RANDOM, NetworkPlayer
from sparring.players.agent import Agent
from sparring.players.mixture import player_of
from tests.agents.made_up import random_weights


def opened(name):
    return OpenSpielGame(pyspiel.load_game(name))


class Replayed(Policy):
    """Finds a seat's memory by playing the game again from its start."""

    def __init__(self, game, agent, greedy):
        super().__init__(game, range(game.num_players()))
        self.agent, self.greedy = agent, greedy

    def action_probabilities(self, state, player_id=None):
        seat = state.current_player() if player_id is None else player_id
        now, left, memory = self.game.new_initial_state(), state.history(), None
        while True:
            if now.is_simultaneous_node() or now.current_player() == seat:
                shape = (1, *self.game.information_state_tensor_shape())
                obs = np.reshape(now.information_state_tensor(seat), shape)
                probs, memory = self.agent.probs(obs, [now.legal_actions_mask(seat)], memory)
            if not left:
                break
            if now.is_simultaneous_node():
                now.apply_actions([left.pop(0) for _ in self.player_ids])
            else:
                now.apply_action(left.pop(0))
        probs = probs[0] == probs.max() if self.greedy else probs[0]
        return {action: float(probs[action]) for action in state.legal_actions(seat)}


@pytest.mark.parametrize(("name", "known"), [("kuhn_poker", 0.4583), ("leduc_poker", 2.3736)])
def test_uniform_play_has_the_known_exploitability(name, known):
    env = opened(name)
    assert GameTree(env).nash_conv(RANDOM, env.spec) / 2 == pytest.approx(known, abs=1e-4)


@pytest.mark.parametrize("name", ["kuhn_poker(players=3)", "goofspiel(num_cards=3,imp_info=True)"])
def test_memory_and_greed_give_what_a_replay_of_every_history_does(name):
    env = opened(name)
    policy_spec = PolicySpec(spec=env.spec, network=NetworkConfig(hidden=(8,), memory="gru"))
    weights = {key: 2 * array for key, array in random_weights(policy_spec).items()}
    tree, agent = GameTree(env), Agent(policy_spec, weights)
    for greedy in (False, True):
        expected = exploitability.nash_conv(env.game, Replayed(env.game, agent, greedy))
        found = tree.nash_conv(NetworkPlayer.of(policy_spec, weights, float(not greedy)), env.spec)
        assert found == pytest.approx(expected, abs=1e-5)


def test_a_mixture_is_weighted_by_reach_so_its_figure_is_that_of_the_games_it_plays():
    """Always passing, mixed with always betting. Only the first ever passes and faces a bet."""
    env = opened("kuhn_poker")
    policy_spec = PolicySpec(spec=env.spec, network=NetworkConfig(hidden=(8,)))
    pure = [
        policy_spec.zeros() | {"player/actor/head/bias": 50 * row} for row in np.eye(2, dtype="f4")
    ]
    expected = TabularPolicy(env.game)
    for key in expected.state_lookup:
        expected.policy_for_key(key)[:] = (1, 0) if key.endswith("pb") else (0.25, 0.75)
    found = GameTree(env).nash_conv(player_of(policy_spec, mixed(pure, [1, 3])), env.spec)
    assert found == pytest.approx(exploitability.nash_conv(env.game, expected))


@pytest.mark.parametrize("name", ["connect_four", "chess", "backgammon"])
def test_a_huge_game_is_not_walked(name):
    with pytest.raises(NotExactError, match="far more than 1,000,000 histories"):
        GameTree(opened(name))


def test_a_game_just_past_the_limit_is_given_up(monkeypatch):
    monkeypatch.setattr(game_tree, "MAX_HISTORIES", 57)  # it has 58
    with pytest.raises(NotExactError, match="has more than 57 histories"):
        GameTree(opened("kuhn_poker"))


def test_a_game_whose_players_forget_has_no_exact_answer():
    with pytest.raises(NotExactError, match="forget"):
        GameTree(opened("dark_hex_ir(board_size=2)"))
