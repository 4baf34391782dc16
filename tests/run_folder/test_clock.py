import pytest

from sparring.runs.clock import Clock


def test_steps_count_past_the_largest_32_bit_integer():
    clock = Clock(unit="steps", budget=2**40, steps=2**31 - 1)
    clock.steps += 1
    assert Clock(**clock.model_dump()).steps == 2**31


@pytest.mark.parametrize(("steps", "updates"), [(0, 3), (64, 2), (129, 0), (192, 0)])
def test_a_step_budget_is_rounded_up_to_whole_updates(steps, updates):
    assert Clock(unit="steps", budget=129, steps=steps).updates_left(64, None, 0) == updates


def test_a_time_budget_tries_one_update_and_then_leaves_room_for_the_final():
    assert Clock(unit="seconds", budget=0.001, seconds=5).updates_left(64, None, 0) == 1
    assert Clock(unit="seconds", budget=60, seconds=50, steps=64).updates_left(64, 2.0, 3) == 3


@pytest.mark.parametrize(
    ("clock", "added", "progress"),
    [
        ({"unit": "steps", "budget": 100, "steps": 128}, ("steps", 128), 0.5),
        ({"unit": "steps", "budget": 100, "steps": 50}, ("steps", 100), 0.25),
        ({"unit": "steps", "budget": 100, "steps": 50, "seconds": 10}, ("seconds", 20), 0.25),
        ({"unit": "seconds", "budget": 60, "steps": 300, "seconds": 61}, ("steps", 100), 0.75),
    ],
)
def test_adding_to_a_budget_stretches_the_schedules_over_the_new_total(clock, added, progress):
    clock = Clock(**clock)
    clock.extend(*added)
    assert clock.progress == progress


def test_steps_added_to_a_finished_time_budget_are_all_that_is_left():
    clock = Clock(unit="seconds", budget=180, seconds=170, steps=10**7)
    clock.close()
    clock.extend("steps", 1000)
    assert clock.budget == 10**7 + 1000
