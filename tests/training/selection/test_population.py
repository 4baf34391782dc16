import numpy as np
import pytest

from sparring.config.schema import RunConfig
from sparring.runs.clock import Clock
from sparring.training.selection.population import Population

SEARCH = {"lr": {"low": 1e-5, "high": 0.1, "scale": "log"}}


def population_of(evolve, fitness):
    settings = {"size": len(fitness), "evolve": evolve, "interval": 2, "search": SEARCH}
    population = Population(RunConfig(env={"id": "probe"}, population=settings))
    population.fitness[:] = fitness
    return population


def after(round):
    return Clock(unit="steps", budget=100, round=round, steps=round)


@pytest.mark.parametrize("evolve", ["pbt", "cso"])
def test_members_copy_only_at_the_interval_and_only_once_measured(evolve):
    assert population_of(evolve, [1, 2]).evolve(after(1))[0].tolist() == [0, 1]
    assert population_of(evolve, [1, 2]).evolve(after(2))[0].tolist() == [1, 1]
    assert population_of(evolve, [np.nan] * 2).evolve(after(2))[0].tolist() == [0, 1]


def test_under_none_members_keep_their_first_draw():
    population = population_of("none", [1, 2, 3])
    first = population.hyper(0)["lr"].tolist()
    assert population.evolve(after(2))[1] == []
    assert population.hyper(0)["lr"].tolist() == first and len(set(first)) == 3


@pytest.mark.parametrize("evolve", ["none", "pbt", "cso"])
@pytest.mark.parametrize("round", [1, 2])
def test_every_diverged_member_is_replaced_by_a_healthy_one_at_once(evolve, round):
    population = population_of(evolve, [np.nan, np.nan, -5, np.nan])
    population.diverged[:] = [True, True, False, True]
    parents, records = population.evolve(after(round))
    assert parents.tolist() == [2] * 4
    assert [record.reason for record in records] == ["diverged", "diverged", "kept", "diverged"]
