import math

import jax
import numpy as np
import pytest

from sparring.envs.catalog import make_env
from sparring.envs.config import EnvConfig
from sparring.evaluation.arena import Arena
from sparring.evaluation.mcts_worth import Result, estimate, measure_worth, next_simulations
from sparring.players import SearchPlayer
from sparring.report.worth import worth_text
from sparring.rollout.runtime import EnvRuntime


def climb(worth, slope, seed=0, affordable=math.inf):
    """Against an agent whose odds are (worth / simulations) ** slope."""
    rng, results = np.random.default_rng(seed), []
    while simulations := next_simulations(results, affordable):
        wins = rng.binomial(16, 1 / (1 + (simulations / worth) ** slope))
        results.append(Result(simulations, 16, wins / 16))
    return estimate(results)


@pytest.mark.parametrize(("worth", "slope"), [(20, 0.5), (170, 1.5), (2000, 0.8)])
def test_the_interval_holds_the_true_worth_and_is_narrow(worth, slope):
    found = [climb(worth, slope, seed) for seed in range(40)]
    assert sum(each.low <= worth <= each.high for each in found) >= 34
    assert np.median([each.high / each.low for each in found]) < 3


def test_nothing_is_claimed_beyond_what_there_was_time_for():
    assert "more than 300 simulations" in worth_text(climb(10**6, 1, affordable=500))
    assert "fewer than 3 simulations" in worth_text(climb(0.1, 1))


def test_an_agent_that_only_draws_is_not_said_to_be_better():
    draws = [Result(3, 16, 0.95), Result(30, 16, 0.7), *[Result(10_000, 16, 0.5)] * 8]
    assert estimate(draws).low < 10_000


@pytest.mark.slow
def test_plain_search_is_worth_about_its_own_simulations():
    arena = Arena(EnvRuntime(make_env(EnvConfig(id="connect_four"))), jax.local_devices()[:1])
    assert "too little time" in worth_text(measure_worth(arena, SearchPlayer(None, 30), 0))
    found = measure_worth(arena, SearchPlayer(None, 30), 600)
    assert 15 <= found.simulations <= 60
