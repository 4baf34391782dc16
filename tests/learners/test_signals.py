"""Each reward signal has its own value, discount and weight."""

import shutil
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from benchmarks.games import Lock
from sparring.agents.normaliser import Normaliser
from sparring.agents.records import NOBODY, Decisions, Movers, Trajectory
from sparring.config.reading import mapping_layer
from sparring.config.resolve import resolve, source_layer
from sparring.core.errors import UsageError
from sparring.learners.curiosity import Curiosity, novelty_rewards
from sparring.learners.signals import Signals
from sparring.nets.config import NetworkConfig
from tests import probes, runs
from tests.learners.on_policy import Harness


class Shaped(probes.ConstantReward):
    """Two steps. Action 0 pays 1, and action 1 pays 3 in shaping."""

    def __init__(self):
        super().__init__(length=2)
        self.spec = self.spec.model_copy(update={"signals": ("extrinsic", "shaping")})

    def play(self, state, actions):
        return 1 - actions[0].discrete[0, 0], 0

    def _time_step(self, state, reward):
        step = super()._time_step(state, reward)
        return step._replace(reward=jnp.hstack([step.reward, 3 * (1 - step.reward)]))


def signals_of(game, settings):
    layers = [source_layer(game), mapping_layer(settings)]
    return resolve(layers, game).config.learner.signals


@pytest.mark.parametrize(
    ("anneal", "weights"), [(False, [2, 2, 2]), (0.5, [2, 1, 0]), (True, [2, 1.5, 0.5])]
)
def test_an_annealed_weight_falls_to_zero_over_its_share_of_the_budget(anneal, weights):
    signals = Signals(shaping={"weight": 2, "anneal": anneal})
    got = [signals.weights(jnp.float32(progress)).tolist() for progress in (0, 0.25, 0.75)]
    assert got == [[1, weight] for weight in weights]


def test_each_signal_has_its_own_target_and_advantages_are_summed_by_weight():
    signals = {"shaping": {"weight": 0.5, "discount": 0.25, "anneal": True}}
    learner = {"signals": signals, "discount": 0.5, "gae_lambda": 1.0}
    harness = Harness(Shaped(), envs=16, length=2, learner=learner)
    harness.state = harness.state._replace(critic=jax.tree.map(np.zeros_like, harness.state.critic))
    trajectory = harness.collect()
    hyper = harness.hyper | {"progress": 0.5}
    sample, _, returns = jax.jit(harness.learner._samples)(harness.state, trajectory, hyper)

    first, second = np.asarray(trajectory.reward)[1:, :, 0]
    targets = np.stack([first + [0.5, 0.25] * second, second])
    got = sample.target[1:, :, 0] * returns.scale + returns.mean
    np.testing.assert_allclose(got, targets, atol=1e-5)
    total = targets @ [1, 0.25]
    standardised = (total - total.mean()) / total.std()
    np.testing.assert_allclose(sample.advantage[1:, :, 0], standardised, atol=1e-4)


def test_shaping_is_on_where_a_game_offers_it_and_refused_where_it_does_not():
    assert list(signals_of(Shaped, {}).used) == ["extrinsic", "shaping"]
    assert list(signals_of(Shaped, {"learner.signals.shaping": None}).used) == ["extrinsic"]
    with pytest.raises(UsageError, match="offers no shaped reward"):
        signals_of(Lock, {"learner.signals.shaping.weight": 1})
    with pytest.raises(UsageError, match="curiosity"):
        signals_of(Lock, {"learner.signals.curiousity.weight": 1})


def test_a_signal_cannot_be_added_on_resuming(tmp_path):
    run = shutil.copytree(Path(__file__).parent.parent / "stored/run-v1", tmp_path / "run")
    config = run / "config.yaml"
    added = "learner:\n  signals: {curiosity: {weight: 1}}\n"
    config.write_text(config.read_text().replace("learner:\n", added))
    with pytest.raises(UsageError, match=r"learner\.signals is .*curiosity.* cannot change"):
        runs.resume(run, {"steps": 64})


def showing(seats, obs, dones):
    seat, done = np.array(seats)[:, None, None], np.array(dones, bool)[:, None]
    movers = Movers(seat, {"obs": np.array(obs)[:, None, None]}, None)
    decisions = Decisions(movers, None, None, None, None, seat != NOBODY)
    return Trajectory(decisions, jnp.zeros((len(seat), 1, 2, 1)), None, done, done, None, None)


def test_novelty_is_paid_to_the_seat_that_arrives_and_never_across_games():
    trajectory = showing([0, 1, 0, 0, NOBODY], np.zeros(5), dones=[0, 0, 1, 0, 0])
    paid = novelty_rewards(trajectory, jnp.arange(1.0, 6).reshape(5, 1, 1, 1))
    assert paid[:, 0, :, 0].tolist() == [[0, 2], [3, 0], [0, 0], [0, 0], [0, 0]]


def test_what_was_seen_often_pays_far_less_than_what_is_new():
    role = Lock(digits=3).spec.roles[0]
    normaliser, key = Normaliser.empty(role.observation), jax.random.key(0)
    curiosity = jax.jit(lambda: Curiosity.fresh(role, NetworkConfig(), key))()
    observe = jax.jit(lambda own, shown: own.observe(normaliser, shown, 0.99, key))

    def shown(places):
        return showing([0] * 8, np.eye(4, dtype=bool)[places], [0] * 8)

    for _ in range(20):
        curiosity, _ = observe(curiosity, shown([0, 1] * 4))
    paid = np.asarray(observe(curiosity, shown([0, 1, 0, 1, 0, 1, 2, 3]))[1])[:, 0, 0, 0]
    assert paid[5:7].min() > 100 * paid[:5].max()


@pytest.mark.slow
def test_shaping_leads_until_it_is_annealed_and_is_never_counted_in_the_return():
    def final_return(anneal):
        return Harness(Shaped(), 32, learner={"signals": {"shaping": {"anneal": anneal}}}).train(
            100
        )

    assert final_return(False) < 0.1 and final_return(0.1) > 1.9
