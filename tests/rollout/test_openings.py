import jax
import jax.numpy as jnp
import numpy as np

from sparring.rollout.collector import Collector
from sparring.rollout.config import RolloutConfig
from sparring.rollout.openings import draw_openings
from sparring.rollout.runtime import EnvRuntime
from sparring.rollout.seating import CURRENT
from tests.probes import Scripted
from tests.rollout.test_collector import NO_SLOTS, always_first, collect


def test_in_a_handicap_opening_one_seat_moves_at_random_and_the_other_trains():
    config = RolloutConfig(envs=800, length=6, handicap_moves=4, handicap_share=0.5)
    collector = Collector(EnvRuntime(Scripted([(0, [0, 0]), (1, [0, 0])] * 3)), config)
    start = collector.start(always_first, NO_SLOTS, jax.random.key(0))
    decisions = collect(collector, start)[1].decisions
    at_random = ~decisions.trainable[..., 0]
    assert not at_random[:, 400:].any()
    assert not (at_random[0::2].any(0) & at_random[1::2].any(0)).any()
    np.testing.assert_allclose(at_random[:, :400].mean(1) * 8, [4, 3, 2, 1, 0, 0], atol=0.5)
    np.testing.assert_allclose(decisions.action.discrete[at_random].mean(), 0.5, atol=0.1)


def test_games_against_the_league_have_no_handicap():
    config = RolloutConfig(envs=2, handicap_moves=9, handicap_share=1)
    players = jnp.array([[CURRENT, CURRENT], [CURRENT, 0]])
    lengths = draw_openings(config, players, *jax.random.split(jax.random.key(0)))
    assert (lengths > 0).tolist() == [True, False]
