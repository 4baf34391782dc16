import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.core.settings import Settings
from sparring.evolve import PBT, Range


@pytest.mark.parametrize(
    ("low", "middle", "high", "scale"),
    [(-1, 1, 3, "linear"), (1e-5, 1e-3, 0.1, "log"), (0.9, 0.99, 0.999, "log1m")],
)
def test_a_range_is_even_on_its_own_scale(low, middle, high, scale):
    span = Range(low=low, high=high, scale=scale)
    values, units = np.array([low, middle, high]), np.array([0, 0.5, 1])
    np.testing.assert_allclose(span.to_unit(values), units, atol=1e-5)
    np.testing.assert_allclose(span.from_unit(units), values, rtol=1e-5)
    assert np.float32(low) <= span.from_unit(0.0) < span.from_unit(1.0) <= np.float32(high)


def test_a_value_outside_the_range_counts_as_the_nearer_bound():
    span = Range(low=1e-3, high=1, scale="log")
    np.testing.assert_allclose(span.to_unit(np.array([0.0, 5.0])), [0, 1], atol=1e-6)


def test_a_range_is_a_config_field_whose_scale_ignores_case():
    class Population(Settings):
        search: dict[str, Range]

    search = {"lr": {"low": "1e-5", "high": 1, "scale": "LOG"}, "clip": {"low": 0, "high": 1}}
    assert Population(search=search).search == {
        "lr": Range(low=1e-5, high=1, scale="log"),
        "clip": Range(low=0, high=1, scale="linear"),
    }


@pytest.mark.parametrize(
    ("span", "cause"),
    [
        ({"low": 1, "high": 1}, "must be below high"),
        ({"low": 0, "high": 1, "scale": "log"}, "low above 0"),
        ({"low": 1e-50, "high": 1, "scale": "log"}, "low above 0"),
        ({"low": 0.9, "high": 1, "scale": "log1m"}, "high below 1"),
        ({"low": 0.9, "high": 1 - 1e-9, "scale": "log1m"}, "high below 1"),
        ({"low": 0, "high": 1e39}, "too large"),
        ({"low": 0, "high": float("nan")}, "finite"),
        ({"low": 0, "high": 1, "scale": "ln"}, "log1m"),
        ({"low": 0}, "high"),
        ((0, 1), "low, high, scale"),
    ],
)
def test_a_bad_range_is_refused_by_name(span, cause):
    with pytest.raises(UsageError, match=f"lr.*{cause}"):
        PBT({"lr": span})
