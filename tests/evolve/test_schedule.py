import pytest

from sparring.evolve.schedule import Schedule


def schedule(*points):
    return Schedule(points=[{"progress": at, "settings": settings} for at, settings in points])


def test_settings_hold_from_their_point_until_the_next():
    steps = schedule((0.1, {"lr": 1}), (0.5, {"lr": 2}))
    assert [steps.at(at)["lr"] for at in (0, 0.1, 0.49, 0.5, 1, 1.5)] == [1, 1, 1, 2, 2, 2]


def test_a_schedule_is_a_hashable_value_that_survives_json():
    steps = schedule((0, {"lr": 1e-5}))
    steps.at(0)["lr"] = 7
    assert {steps} == {Schedule.model_validate_json(steps.model_dump_json())}
    assert steps.at(0) == {"lr": 1e-5}


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([], "at least 1"),
        ([(1.5, {})], "less than or equal to 1"),
        ([(0.5, {}), (0.5, {})], "must ascend"),
        ([(0, {"lr": 1}), (0.5, {})], "give lr at every point"),
        ([(0, {"lr": float("nan")})], "finite"),
    ],
)
def test_a_bad_schedule_is_refused(points, cause):
    with pytest.raises(ValueError, match=cause):
        schedule(*points)
