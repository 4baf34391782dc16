import collections

from sparring.agents.weights import PolicySpec
from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.nets.config import NetworkConfig
from sparring.play.advice import Adviser
from sparring.play.live_game import LiveGame
from sparring.play.thinking import Thinking
from sparring.players import RANDOM
from sparring.rollout.runtime import EnvRuntime
from tests.agents.made_up import random_weights


def test_advice_in_a_card_game_depends_only_on_the_persons_own_card():
    env = make_env(EnvConfig(id="kuhn_poker"))
    policy_spec = PolicySpec(spec=env.spec, network=NetworkConfig(hidden=(8,), memory="gru"))
    adviser = Adviser(policy_spec.policies(random_weights(policy_spec, value=["head"])))
    game = LiveGame(runtime := EnvRuntime(env), RANDOM, 0, 0, 10)
    by_card, deals = collections.defaultdict(set), set()
    for seed in range(40):
        game.restart(RANDOM, 0, seed)
        adviser.restart()
        if game.legal_moves():
            adviser.outlook(game)
            card = game.observation(0)["obs"].tobytes()
            by_card[card].add(adviser.hint(game))
            deals.add((runtime.render(game._now.state, 1), card))
    assert len(deals) > len(by_card) == len(set.union(*by_card.values())) == 3


def test_following_the_hints_wins_a_game_that_they_call_won():
    runtime = EnvRuntime(make_env(EnvConfig(id="tic_tac_toe")))
    adviser = Adviser(None, Thinking.of(None, runtime, is_repeatable=True))
    game, said = LiveGame(runtime, RANDOM, 0, 0, 9), []
    while not game.is_over:
        advice = adviser.hint(game) if game.legal_moves() else None
        said += [advice.outlook] if advice else []
        game.step(advice.action if advice else 0)
    assert said[-1] == ("With best play, you win.", 1) and game.returns[0] == 1
