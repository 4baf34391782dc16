import json

import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.evolve.lineage import Record, schedule_of


def event(steps, parents, rates, reason="evolved", fitness=None):
    shared = {"round": steps // 100, "steps": steps, "reason": reason, "fitness": fitness}
    return [
        Record(member=member, parent=parent, settings={"lr": lr}, **shared)
        for member, (parent, lr) in enumerate(zip(parents, rates, strict=True))
    ]


def rates(records, member, until_steps):
    points = schedule_of(records, member, until_steps, total_steps=400).points
    return [(point.progress, point.settings["lr"]) for point in points]


START = event(0, [0, 1, 2], [1, 2, 3], "start")
HISTORY = START + event(100, [0, 0, 2], [1, 4, 3]) + event(200, [0, 1, 1], [1, 4, 5])


def test_a_schedule_follows_the_weights_back_through_their_parents():
    assert rates(HISTORY, 2, 400) == [(0, 1), (0.25, 4), (0.5, 5)]


def test_a_member_that_never_changed_has_one_point():
    assert rates(HISTORY, 0, 400) == [(0, 1)]


def test_an_event_at_the_same_step_came_after_the_weights():
    assert rates(HISTORY, 2, 200) == [(0, 3)]
    assert rates(HISTORY, 2, 0) == [(0, 3)]


def test_the_copies_of_one_event_happen_at_once():
    swapped = START + event(100, [1, 0, 2], [4, 5, 3])
    assert rates(swapped, 0, 400) == [(0, 2), (0.25, 4)]
    assert rates(swapped, 1, 400) == [(0, 1), (0.25, 5)]


def test_two_events_in_one_round_are_followed_in_turn():
    records = START + event(100, [0, 0, 2], [1, 4, 3], "diverged")
    records += event(100, [0, 1, 1], [1, 4, 5])
    assert rates(records, 2, 400) == [(0, 1), (0.25, 5)]


@pytest.mark.parametrize("fitness", [None, float("nan"), np.float32("inf")])
def test_missing_fitness_is_written_as_null(fitness):
    (record,) = event(0, [0], [1e-3], "start", fitness)
    line = json.dumps(record.model_dump(), allow_nan=False)
    assert json.loads(line)["fitness"] is None
    assert Record.model_validate_json(line) == record


def test_an_unknown_member_and_too_short_a_run_are_refused():
    with pytest.raises(UsageError, match="member 7"):
        rates(HISTORY, 7, 400)
    with pytest.raises(UsageError, match="150 steps"):
        schedule_of(HISTORY, 2, 400, total_steps=150)
