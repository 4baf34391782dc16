"""A user's learner: its config, the checks of its contract, and own networks in built-in ones."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import sparring
from sparring import UsageError
from sparring.config.reading import file_layer, mapping_layer
from sparring.config.resolve import resolve, source_layer
from sparring.config.schema import config_yaml, schema_for
from sparring.core.references import import_callable
from sparring.learners import PPO, Learner
from sparring.rollout.runtime import EnvRuntime
from sparring.training.device.learner_check import check_learner
from sparring.training.device.member import Member, RoundInputs
from tests.manual.pages import ROOT

CONTEST = "tests.probes:RepeatedTurns"
Reinforce = import_callable(f"{ROOT}/examples/own_parts/reinforce.py:Reinforce")


def resolved(settings, game=CONTEST):
    small = {"placement.devices": 1, "rollout": {"envs": 32, "length": 6}, "network.hidden": [16]}
    return resolve([source_layer(game), mapping_layer(small | settings)])


class Careful(PPO):
    class Config(PPO.Config):
        lr: float = 1e-5
        weight: float = 2
        layers: list[int] = [1]  # noqa: RUF012


class Idle(Learner):
    def init(self, policy, key):
        return {"policy": policy, "count": jnp.zeros(2)}

    def policy(self, state):
        return state["policy"]

    def update(self, state, trajectory, hyper, key):
        return state, {}


def changed(base, **methods):
    return type("Mine", (base,), methods)


def test_own_settings_are_read_stored_and_keep_their_defaults(tmp_path):
    config, _ = resolved({"learner.kind": Careful, "learner.layers": "3,4"})
    assert config.learner.kind == f"{__file__}:Careful" and config.learner.layers == [3, 4]
    assert config.learner.continuous().items() >= {("lr", 1e-5), ("weight", 2.0)}
    assert config.learner.optimiser == "muon"  # the preset's, for a key that it only inherits
    (tmp_path / "config.yaml").write_text(config_yaml(config))
    assert resolve([file_layer(tmp_path / "config.yaml")], resuming=True).config == config
    assert schema_for(config.learner.kind).model_validate_json(config.model_dump_json()) == config


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learner.kind": "mine"}, "Choose from ppo, .*; or name your own as FILE.py:NAME"),
        ({"learner.kind": resolved}, "resolved must be a subclass of sparring.learners.Learner"),
        ({"learner.kind": changed(PPO, Config=Learner.Config)}, "subclass of PPO.Config"),
        ({"learner.kind": Careful, "learner.wieght": 1}, "Did you mean learner.weight"),
        ({"learner.kind": Idle, "population": {"size": 2, "evolve": "pbt"}}, "nothing to tune"),
    ],
)
def test_a_wrong_learner_or_key_is_refused(settings, message):
    with pytest.raises(UsageError, match=message):
        resolved(settings)


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (changed(Learner), r"Mine\(setup\) raised .*abstract.*init.*policy.*update"),
        (changed(Idle, init=lambda *_: [jnp.tanh]), r"Mine.init returned .* as state\[0\]"),
        (changed(Idle, policy=lambda _, s: s["policy"].actor), "Mine.policy returned Actor"),
        (
            changed(Idle, act=lambda _, s, *rows: (*s["policy"](*rows), jnp.zeros(5))),
            r"Mine.act returned float32\[5\] as extras. It must return 32 rows",
        ),
        (
            changed(Idle, update=lambda _, s, *rest: (s | {"count": jnp.zeros(3)}, {})),
            r"Mine.update returned float32\[3\] as state\['count'\].* float32\[2\] there",
        ),
        (
            changed(Idle, update=lambda _, s, *rest: (s, {"loss": s["count"]})),
            r"Mine.update returned float32\[2\] as the metric 'loss'",
        ),
        (
            changed(Idle, update=lambda _, s, t, hyper, key: hyper["lr"]),
            r"Mine.update raised KeyError: 'lr' \(.*test_own_learners.py, line",
        ),
        (changed(Idle, inherit=lambda *_: None), "Mine.inherit returned nothing as state"),
        (
            changed(PPO, policy_loss=lambda _, batch, hyper: batch.ratio.mean()),
            r"Mine.policy_loss returned shape \(\). .* in shape \(\d+,\)",
        ),
    ],
)
def test_a_broken_method_is_named_before_anything_is_written(learner, message, tmp_path):
    settings = {"learner.kind": learner, "rollout.envs": 32, "placement.devices": 1}
    with pytest.raises(UsageError, match=message):
        sparring.train(CONTEST, out=tmp_path / "run", overrides=settings)
    assert not any(tmp_path.iterdir())


def test_a_learner_that_shares_its_games_over_devices_must_sum_over_them():
    config, game = resolved({"learner.kind": Reinforce})
    check_learner(config, EnvRuntime(game), shards=2)
    with pytest.raises(UsageError, match=r"Idle.update sums nothing over devices"):
        check_learner(resolved({"learner.kind": Idle}).config, EnvRuntime(game), shards=2)


class Small(eqx.Module):
    mlp: eqx.nn.MLP

    def __init__(self, shapes, key):
        self.mlp = eqx.nn.MLP(shapes["obs"][0], 12, 16, 1, jnp.tanh, key=key)

    def __call__(self, obs):
        return self.mlp(obs["obs"])


def trained(config, game, updates):
    member = Member(config, EnvRuntime(game))
    hyper = config.learner.continuous() | {"progress": 0.0}
    state = member.init(jax.random.key(0), np.zeros(0, int), None)
    state, _ = member.train(state, RoundInputs(np.zeros(2, np.uint32), hyper, 0.0, None), updates)
    return member.policies(state)["player"]


def test_the_example_of_a_whole_learner_trains_an_own_network():
    """At step n of the probe game, the move that pays is n % 3."""
    config, game = resolved({"learner.kind": Reinforce, "learner.lr": 0.02, "network.kind": Small})

    @jax.jit
    def log_chances_after(updates):
        rows = np.zeros((6, 0)), {"obs": np.eye(7, dtype="f4")[:6]}, np.ones((6, 3), bool)
        _, choice = trained(config, game, updates)(*rows)
        return choice.log_probs[0][np.arange(6), np.arange(6) % 3]

    assert np.exp(log_chances_after(1)).max() < 0.6 < 0.9 < np.exp(log_chances_after(300)).min()


@pytest.mark.parametrize(
    "learner", ["dqn", "sac", *(pytest.param(n, marks=pytest.mark.slow) for n in ("mbpo", "svg"))]
)
def test_an_own_network_fits_each_replay_learner(learner):
    game = CONTEST if learner == "dqn" else "gymnax:Pendulum-v1"
    config, game = resolved({"learner.kind": learner, "network.kind": Small}, game)
    policy = jax.eval_shape(lambda: trained(config, game, 1))
    assert policy.actor.head.weight.shape[0] == 12
