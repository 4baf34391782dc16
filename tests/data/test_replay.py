import copy
import pickle

import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.data import Batch, PrioritizedReplayBuffer, ReplayBuffer
from sparring.data.tree import SumTree
from tests.data import ring_cases
from tests.data.rows import assert_same, random_fields

BUFFERS = [ReplayBuffer, PrioritizedReplayBuffer]


def make(capacity, alpha=None, seed=0):
    if alpha is None:
        return ReplayBuffer(capacity, seed=seed)
    return PrioritizedReplayBuffer(capacity, alpha, seed=seed)


@pytest.mark.parametrize("case", ring_cases.CASES, ids=lambda case: case.__name__)
def test_the_host_ring_passes_the_shared_case(case):
    case(make)


@pytest.mark.parametrize("seed", range(20))
def test_a_buffer_holds_the_tail_of_all_that_was_added(seed):
    rng = np.random.default_rng(seed)
    capacity = int(rng.integers(1, 12))
    buffer = BUFFERS[seed % 2](capacity, seed=seed)
    every = Batch({**random_fields(400, rng), "serial": np.arange(400)})
    added = 0
    for count in [1, *rng.integers(0, 2 * capacity + 1, 12)]:
        buffer.add(every[added : added + count])
        added += count
        tail = every[max(0, added - capacity) : added]
        assert_same(buffer.all(), tail)
        assert_same(buffer[[-1, 0]], tail[[-1, 0]])
        drawn = buffer.sample(5)
        if "index" in drawn:
            assert (drawn["index"] == drawn["serial"]).all()
            del drawn["index"], drawn["weight"]
        assert_same(drawn, every[drawn["serial"]])
        assert drawn["serial"].min() >= added - capacity
    assert (len(buffer), buffer.added, buffer.sampled) == (len(tail), added, 65)


@pytest.mark.parametrize("seed", range(20))
def test_the_sequences_drawn_are_those_within_one_stored_episode(seed):
    rng = np.random.default_rng(seed)
    capacity, length = int(rng.integers(20, 50)), int(rng.integers(1, 4))
    ends = rng.random(70) < 0.2
    episode = np.cumsum(ends) - ends
    marks = [{"terminated": ends}, {"truncated": ends}, {"done": ends * 1.0}, {"episode": episode}]
    buffer = BUFFERS[seed // 4 % 2](capacity, seed=seed)
    buffer.add({"serial": np.arange(70), **marks[seed % 4]})
    whole = {
        tuple(range(start, start + length))
        for start in range(70 - capacity, 71 - length)
        if episode[start] == episode[start + length - 1]
    }
    # Few at a time are drawn by rejection, and many by a search.
    few = np.concatenate([buffer.sample(2, length=length)["serial"] for _ in range(40)])
    assert set(map(tuple, few.tolist())) <= whole
    assert set(map(tuple, buffer.sample(2000, length=length)["serial"].tolist())) == whole


def test_sequences_longer_than_any_episode_are_refused_with_the_longest():
    buffer = ring_cases.filled(make(9), range(1, 7), ends=[2, 5])
    with pytest.raises(UsageError, match="longest run is 3"):
        buffer.sample(1, length=4)


def test_what_a_buffer_gives_is_a_contiguous_copy():
    buffer = make(3)
    buffer.add({"flag": [True], "obs": np.ones((1, 3), np.float32)})
    for batch in (buffer.all(), buffer[:], buffer[0], buffer.sample(1), buffer.sample(4, length=1)):
        assert batch["obs"].flags.c_contiguous and batch["obs"].flags.aligned
        batch["obs"][...] = 7
    assert buffer.all()["obs"].tolist() == [[1, 1, 1]]


GOOD = {"obs": np.ones((2, 3), np.float32), "action": np.ones(2, np.uint8)}


@pytest.mark.parametrize("kind", BUFFERS)
@pytest.mark.parametrize(
    ("rows", "named"),
    [
        ({"obs": GOOD["obs"]}, "action"),
        (GOOD | {"extra": [1, 2]}, "extra"),
        (GOOD | {"obs": np.ones((2, 1), np.float32)}, "obs"),  # which would broadcast
        (GOOD | {"obs": [[1, 2, 3], [4]]}, "obs"),
        (GOOD | {"obs": np.full((2, 3), 1e300)}, "obs"),
        (GOOD | {"action": np.ones(1, np.uint8)}, "action"),
        (GOOD | {"action": np.array(1, np.uint8)}, "action"),
        *[
            (GOOD | {"action": [1, value]}, "action")
            for value in (0.9, -1, 256, np.nan, "1", None, 1j)
        ],
        ([1, 2], "mapping"),
    ],
)
def test_a_failed_add_names_the_field_and_changes_nothing(kind, rows, named):
    buffer, twin = kind(3, seed=0), kind(3, seed=0)
    for each in (buffer, twin):
        each.add(
            {"obs": np.arange(9, dtype=np.float32).reshape(3, 3), "action": np.uint8([4, 5, 6])}
        )
    with pytest.raises(UsageError, match=named):
        buffer.add(rows)
    assert buffer.added == 3
    assert_same(buffer.all(), twin.all())
    assert_same(buffer.sample(9), twin.sample(9))


@pytest.mark.parametrize(
    ("buffer", "rows", "cause"),
    [
        (lambda: make(3), {"a": [1], "b": [1, 2]}, "'b' has 2 rows"),
        (lambda: make(3, alpha=1), {"weight": [1]}, "added by sample"),
        (lambda: make(10**9), {"a": np.ones((1, 10**5))}, "GB of memory"),
        (lambda: ReplayBuffer(3, standardise=True), {"a": [1]}, "standardise needs"),
    ],
)
def test_a_failed_first_add_fixes_no_fields(buffer, rows, cause):
    buffer = buffer()
    with pytest.raises(UsageError, match=cause):
        buffer.add(rows)
    assert len(buffer) == 0 and not buffer.all().keys()


def test_values_that_survive_a_change_of_type_are_taken():
    buffer = make(4)
    buffer.add(GOOD)
    buffer.add({"action": [2.0], "obs": [[0.1, -np.inf, 3]]})
    assert_same(buffer[-1], {"obs": np.float32([[0.1, -np.inf, 3]]), "action": np.uint8([2])})


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: make(0), "capacity"),
        (lambda: make(2.5), "capacity"),
        (lambda: make(3, alpha=-1), "alpha"),
        (lambda: make(3, seed=-1), "seed"),
        (lambda: make(10**15, alpha=1), "GB of memory"),
        (lambda: make(3).sample(1), "empty"),
        (lambda: ring_cases.filled(make(3), [1]).sample(0), "number to sample"),
        (lambda: ring_cases.filled(make(3, 1), [1]).sample(1, beta=np.nan), "beta"),
    ],
)
def test_a_bad_argument_is_named(call, named):
    with pytest.raises(UsageError, match=named):
        call()


def test_a_row_that_is_not_held_cannot_be_read():
    with pytest.raises(IndexError):
        ring_cases.filled(make(5), [1, 2])[2]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_of_a_buffer_goes_on_alone(clone):
    buffer = ring_cases.filled(make(2, alpha=1), [1])
    other = ring_cases.filled(clone(buffer), [2, 3])
    assert set(other.sample(50)["obs"]) == {2, 3} and ring_cases.held(buffer) == [1]


def test_a_new_rows_mass_is_the_highest_priority_to_the_alpha():
    buffer = ring_cases.filled(make(4, alpha=0.5), [1, 2])
    buffer.update_priorities([0], [16])
    assert ring_cases.filled(buffer, [3]).masses().tolist() == [4, 1, 4]


@pytest.mark.parametrize(
    ("index", "errors"),
    [
        ([0, 1], [9, np.nan]),
        ([0, 1], [9, -np.inf]),
        ([0, 1], [9]),
        ([0, 2], [9, 9]),
        ([0, -1], [9, 9]),
        ([0, 0.5], [9, 9]),
        ([0, 1], ["9", "9"]),
    ],
)
def test_a_failed_priority_update_changes_nothing(index, errors):
    buffer = ring_cases.filled(make(4, alpha=1), [1, 2])
    with pytest.raises(UsageError):
        buffer.update_priorities(index, errors)
    assert ring_cases.filled(buffer, [3]).masses().tolist() == [1, 1, 1]


def test_extreme_errors_leave_finite_weights():
    buffer = ring_cases.filled(make(4, alpha=1), [1, 2])
    for errors in ([0, 0], [1e300, 1e300], [0, 1e300]):
        buffer.update_priorities([0, 1], errors)
        assert (buffer.sample(20)["weight"] == 1).all()


@pytest.mark.parametrize("seed", range(10))
def test_masses_follow_a_list_of_priorities(seed):
    rng = np.random.default_rng(seed)
    buffer, priorities, highest = make(7, alpha=0.7, seed=seed), [], 1
    for _ in range(20):
        count = int(rng.integers(1, 9))
        buffer.add({"obs": np.zeros(count)})
        priorities += [highest] * count
        index = rng.permutation(len(priorities))[:5]
        errors = rng.normal(0, 3, len(index))
        buffer.update_priorities(index, errors)
        for serial, error in zip(index, errors, strict=True):
            if serial >= len(priorities) - 7:
                priorities[serial], highest = abs(error), max(highest, abs(error))
        np.testing.assert_allclose(buffer.masses(), np.power(priorities[-7:], 0.7), rtol=1e-6)


@pytest.mark.parametrize("size", [1000, 1025, 20_000, 300_001])
def test_a_tree_of_any_depth_draws_in_proportion(size):
    rng, tree = np.random.default_rng(size), SumTree(size)
    tree.set_range(slice(0, size), 1e20)  # whose rounding errors must leave no trace
    tree.set(rng.permutation(size), np.zeros(size))
    leaves = np.array([0, 1, 15, 16, 300, size // 2, size - 2, size - 1])
    masses = np.array([1, 2, 3, 4, 5, 6, 7, 8.0])
    tree.set(leaves, masses)
    drawn, counts = np.unique(tree.draw(20_000, size, rng), return_counts=True)
    assert drawn.tolist() == leaves.tolist()
    np.testing.assert_allclose(counts / 20_000, masses / masses.sum(), atol=0.012)


def test_statistics_are_of_the_rows_held_now():
    rng, buffer = np.random.default_rng(0), make(700)
    buffer.add({"obs": [[1e30, 5.0]]})
    for count in (3, 300, 1, 500, 650, 2000):
        buffer.add({"obs": np.c_[rng.normal(1e6, 2, count), np.full(count, 5.0)]})
        obs = buffer.all()["obs"]
        mean, deviation = buffer.statistics()
        np.testing.assert_allclose(mean, obs.mean(axis=0))
        np.testing.assert_allclose(deviation, [obs[:, 0].std(), 1])


def test_observations_and_next_observations_are_standardised_alike():
    buffer = ReplayBuffer(2, standardise=True, seed=0)
    buffer.add({"obs": np.uint8([200, 1, 5]), "next_obs": np.uint8([1, 5, 9]), "reward": [0, 1, 2]})
    batch = buffer.sample(50)
    assert set(zip(*batch.values(), strict=True)) == {(-1, 1, 1), (1, 3, 2)}
    assert buffer.all()["obs"].tolist() == [1, 5]
