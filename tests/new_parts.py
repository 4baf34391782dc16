"""Uses of the contributing page's parts. `test_new_parts.py` runs them where those exist."""

import sys
import tempfile

import chess
import jax
import numpy as np
import pytest

from sparring.config.reading import mapping_layer
from sparring.config.resolve import resolve, source_layer
from sparring.core.errors import UsageError
from sparring.envs.catalog import catalog, make_env
from sparring.envs.checking.report import check_game
from sparring.envs.config import EnvConfig
from sparring.league import League
from sparring.pool import Pool
from sparring.rollout.runtime import EnvRuntime
from sparring.training.device.member import Member, RoundInputs

CONTEST = "tests.probes:RepeatedTurns"


def resolved(game, settings):
    return resolve([source_layer(game), mapping_layer({"placement.devices": 1, **settings})])


def sampler():
    weights, scores, expected = {"w": np.zeros(1)}, [0.5, 1.0], [26 / 27, 1 / 27]
    with tempfile.TemporaryDirectory() as folder, League(folder, sampler="even") as league:
        league.record([league.add(weights), league.add(weights)], scores)
        assert list(league.probabilities().values()) == pytest.approx(expected)
    pool = Pool.empty(weights, capacity=2, sampler="even").add(weights).add(weights)
    assert pool.record(np.arange(2), np.array(scores)).probabilities() == pytest.approx(expected)
    assert resolved(CONTEST, {"league.sampler": "even"}).config.league.offered
    with pytest.raises(UsageError, match="even needs wins and losses"):
        resolved(CONTEST, {"league.sampler": "even", "env.kind": "cooperative"})


def learner():
    """At step n of the probe game, the move that pays is n % 3."""
    settings = {"learner.kind": "reinforce", "learner.lr": 2.0, "network.hidden": [16]}
    config, game = resolved(CONTEST, settings | {"rollout": {"envs": 32, "length": 6}})
    assert config.fixed_settings()["learner.kind"] == "reinforce"
    with pytest.raises(UsageError, match=r"learner\.clip"):
        resolved(CONTEST, settings | {"learner.clip": 0.1})
    member, hyper = (
        Member(config, EnvRuntime(game)),
        config.learner.continuous() | {"progress": 0.0},
    )

    @jax.jit
    def log_chances_after(updates):
        state = member.init(jax.random.key(0), np.zeros(0, int), None)
        state, _ = member.train(
            state, RoundInputs(np.zeros(2, np.uint32), hyper, 0.0, None), updates
        )
        steps = {"obs": np.eye(7, dtype="f4")[:6]}
        _, choice = member.policies(state)["player"](np.zeros((6, 0)), steps, np.ones((6, 3), bool))
        return choice.log_probs[0][np.arange(6), np.arange(6) % 3]

    assert np.exp(log_chances_after(1)).max() < 0.6 < 0.9 < np.exp(log_chances_after(300)).min()


def adapter():
    assert ("chess:atomic", "chess", None, True) in catalog()
    config, game = resolved("chess:atomic", {})
    assert config.env.id == "chess:atomic" and game.spec.seats == 2
    assert make_env(EnvConfig(id="own:factory"), chess.Board).spec == game.spec
    report = check_game(config.env)
    assert report.lengths and not report.findings


if __name__ == "__main__":
    globals()[sys.argv[1]]()
