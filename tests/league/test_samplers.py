import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pydantic import ValidationError

from sparring.league.choosing import aged, eviction_slot, probabilities
from sparring.league.samplers.contract import Stats
from sparring.league.samplers.registry import SAMPLERS
from sparring.league.settings import EVICTIONS, SamplerSettings

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def stats(ids, win_rate=0.0, priority=1.0, age=0):
    return Stats(*np.broadcast_arrays(ids, np.float32(win_rate), np.float32(priority), age))


def chances(stats, **settings):
    return probabilities(stats, SamplerSettings(**settings))


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_empty_slots_get_nothing_and_change_nothing(sampler):
    alone = chances(stats([4, 2], [0.2, 0.9], [3, 1], [1, 5]), sampler=sampler)
    padded = stats([-1, 4, -1, 2], [0, 0.2, 0, 0.9], [1e30, 3, -9, 1], [99, 1, 99, 5])
    assert alone.sum() == pytest.approx(1)
    assert chances(padded, sampler=sampler) == pytest.approx([0, alone[0], 0, alone[1]])
    assert not chances(stats([-1, -1]), sampler=sampler).any()


def test_jit_and_vmap_give_what_numpy_gives():
    rng = np.random.default_rng(0)
    ids = np.stack([rng.permutation(14), rng.permutation(14) - 1, np.full(14, -1)])
    batch = stats(ids, *rng.random((2, 3, 14)), rng.integers(5, size=(3, 14)))

    def everything(row, xp):
        rules = [SamplerSettings(sampler="plr", eviction=rule) for rule in EVICTIONS]
        return [
            *(probabilities(row, SamplerSettings(sampler=name), xp) for name in SAMPLERS),
            *(eviction_slot(row, settings, row.ids == 0, xp) for settings in rules),
            aged(row, row.ids == 3, xp).age,
        ]

    compiled = jax.device_get(jax.jit(jax.vmap(lambda row: everything(row, jnp)))(batch))
    for index, row in enumerate(zip(*batch, strict=True)):
        for found, expected in zip(compiled, everything(Stats(*row), np), strict=True):
            assert found[index] == pytest.approx(expected, abs=1e-6)


def test_pfsp_follows_its_formula():
    weights = np.array([1, 0.25, 0]) + 0.01
    assert chances(stats([0, 1, 2], [0, 0.5, 1])) == pytest.approx(weights / weights.sum())


@pytest.mark.parametrize("smoothing", [0, 0.01])
def test_pfsp_is_uniform_when_everyone_is_always_beaten(smoothing):
    assert chances(stats([0, 1], 1), smoothing=smoothing) == pytest.approx([0.5, 0.5])


def test_self_and_window_go_by_id_not_by_slot():
    ids = np.random.default_rng(0).permutation(12) * 3
    assert chances(stats(ids), sampler="self") == pytest.approx(1.0 * (ids == 33))
    assert chances(stats(ids), sampler="window") == pytest.approx(0.1 * (ids >= 6))


def test_softmax_takes_large_and_negative_priorities():
    for priority in ([1000, 1002], [-1002, -1000]):
        found = chances(stats([0, 1], priority=priority), sampler="softmax", temperature=2)
        assert found == pytest.approx(np.array([1, np.e]) / (1 + np.e))


@pytest.mark.parametrize("priority", [[100, 200], [0.001, 0.002]])
def test_plr_is_free_of_scale_at_a_low_temperature(priority):
    known = stats([0, 1], priority=priority, age=[1, 0])
    cold = {"sampler": "plr", "temperature": 0.05}
    assert chances(known, **cold, staleness=0) == pytest.approx([2**-20, 1], rel=1e-4)
    assert chances(known, **cold, staleness=0.3) == pytest.approx([0.3, 0.7], rel=1e-4)


@pytest.mark.parametrize(("priority", "expected"), [([0, 0], [0.5, 0.5]), ([-1, 3], [0, 1])])
def test_plr_gives_a_distribution_without_positive_priorities(priority, expected):
    assert chances(stats([0, 1], priority=priority), sampler="plr") == pytest.approx(expected)


def test_a_draw_resets_the_used_and_ages_the_rest_unless_it_uses_none():
    before = stats([0, 1, -1], age=[4, 2, 0])
    assert aged(before, np.array([True, False, False])).age.tolist() == [0, 3, 0]
    assert aged(before, np.zeros(3, bool)).age.tolist() == [4, 2, 0]


@pytest.mark.parametrize(
    ("ids", "protected", "slot"),
    [([7, 5, 2], [], 1), ([7, 5, 2], [5], 0), ([7, 5, 2], [2, 5, 7], -1), ([7, 5, -1], [], 2)],
)
def test_eviction_takes_an_empty_slot_or_the_oldest_of_the_least(ids, protected, slot):
    known = stats(ids, priority=[1, 1, 9])
    assert eviction_slot(known, SamplerSettings(sampler="plr"), np.isin(ids, protected)) == slot


def test_names_are_read_in_any_case_and_an_unknown_one_lists_the_choices():
    assert SamplerSettings(sampler="PFSP", eviction="Oldest").sampler == "pfsp"
    with pytest.raises(ValidationError, match=", ".join(SAMPLERS)):
        SamplerSettings(sampler="best")
