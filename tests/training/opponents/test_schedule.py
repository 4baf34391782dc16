import numpy as np
import pytest

from sparring.config.exploiters import ExploitersConfig
from sparring.config.partners import PartnersConfig
from sparring.runs.clock import Clock
from sparring.training.opponents.schedule import TurnSchedule


def plan(budget, **settings):
    return Clock(unit="steps", budget=budget), TurnSchedule.plan(PartnersConfig(**settings))


def extend(clock, schedule, steps):
    before = clock.progress
    clock.extend("steps", steps)
    schedule.extend(before, clock.progress)


def spend(clock, schedule):
    """Each round's (partner, updates, own progress), at one step an update."""
    rounds = []
    while left := clock.budget - clock.steps:
        pace = 1 / clock.budget
        updates = min(left, schedule.updates_left(clock.progress, pace))
        own = round(schedule.own_progress(clock.progress, pace)[0], 6)
        rounds.append((schedule.current.trainee, updates, own))
        clock.steps += updates
        schedule.advance(clock.progress, pace)
    return rounds


def test_each_learner_gets_its_share_and_a_schedule_of_its_own():
    assert spend(*plan(80, count=1, cycles=2, stages=(0.25, 1))) == [
        *[(0, 5, 0), (0, 15, 0.25), (None, 20, 0)],
        *[(1, 5, 0), (1, 15, 0.25), (None, 20, 0.5)],
    ]


def test_exploiters_take_their_turns_between_two_of_the_main_agents():
    settings = ExploitersConfig(main=1, league=1, cycles=2, share=0.5)
    stored = TurnSchedule.plan(settings).model_dump(mode="json")
    schedule = TurnSchedule(**stored)
    assert [each.exploits for each in schedule.phases[:4]] == [None, "main", "league", None]
    assert spend(Clock(unit="steps", budget=80), schedule) == [
        *[(None, 10, 0), (0, 10, 0), (1, 10, 0), (None, 10, 0.25)],
        *[(None, 10, 0.5), (2, 10, 0), (3, 10, 0), (None, 10, 0.75)],
    ]


def test_any_accepted_budget_trains_every_stage_and_ends_with_the_main_agent():
    rng = np.random.default_rng(0)
    for _ in range(200):
        count, cycles = rng.integers(1, 6, 2).tolist()
        settings = {"count": count, "cycles": cycles, "share": rng.uniform(0.2, 0.95)}
        shortest = PartnersConfig(**settings).shortest_phase
        rounds = spend(*plan(int(np.ceil(1 / shortest) + rng.integers(20)), **settings))
        cycle = [each for partner in range(count) for each in [partner] * 3]
        expected = [
            each for at in range(cycles) for each in [*(at * count + one for one in cycle), None]
        ]
        assert [partner for partner, _, _ in rounds] == expected


@pytest.mark.parametrize(
    ("cycles", "added", "expected"),
    [
        (1, 160, [(None, 160)]),
        (2, 30, [(None, 30)]),
        (2, 40, [(2, 20), (None, 20)]),
        (2, 100, [(2, 25), (None, 25), (3, 25), (None, 25)]),
    ],
)
def test_an_added_budget_makes_new_cycles_only_in_a_run_of_several(cycles, added, expected):
    clock, schedule = plan(80, count=1, cycles=cycles, stages=(1,))
    spend(clock, schedule)
    schedule = TurnSchedule(**schedule.model_dump(mode="json"))
    extend(clock, schedule, added)
    assert [each[:2] for each in spend(clock, schedule)] == expected


def test_an_added_budget_leaves_the_turns_that_were_planned():
    clock, schedule = plan(80, count=2, stages=(1,))
    clock.steps = 5
    extend(clock, schedule, 20)
    assert [each[:2] for each in spend(clock, schedule)] == [(0, 15), (1, 20), (None, 60)]
