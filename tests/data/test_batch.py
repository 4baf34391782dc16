import subprocess
import sys

import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.data import Batch, Builder, keys, pad_teams
from tests.data.rows import assert_same, random_fields


def test_using_the_package_imports_no_jax(tmp_path):
    code = (
        "import sys; from sparring.data import *; buffer = ReplayBuffer(2); buffer.add({'a': [1]});"
        "buffer.save('b.h5'); read_batch('b.h5'); print('jax' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "False\n", done.stderr


def test_reading_an_absent_key_makes_none():
    batch = Batch({"obs": [1]})
    with pytest.raises(KeyError):
        batch["reward"]
    assert list(batch) == ["obs"] and "reward" not in batch


@pytest.mark.parametrize(
    "rows", [slice(1, 4), slice(None, None, -2), [4, -1, 0], [], np.arange(5) > 2]
)
def test_rows_are_chosen_as_numpy_chooses_them(rows):
    fields = random_fields(5, np.random.default_rng(0))
    assert_same(Batch(fields)[rows], {name: array[rows] for name, array in fields.items()})


@pytest.mark.parametrize("rows", [3, -4, [0.5], [True, False], (0, 1), [[0]], None])
def test_a_choice_of_rows_that_are_not_there_is_an_index_error(rows):
    with pytest.raises(IndexError):
        Batch({"obs": [1, 2, 3]})[rows]


def test_a_field_of_another_length_is_refused_and_not_kept():
    batch = Batch({"obs": [1, 2]})
    with pytest.raises(UsageError, match="'reward' has 1 rows"):
        batch["reward"] = [1]
    assert list(batch) == ["obs"]


def test_a_nested_mapping_is_flattened():
    assert list(Batch({"obs": {"image": [1], "speed": [2]}})) == ["obs.image", "obs.speed"]
    with pytest.raises(UsageError, match="twice"):
        Batch({"obs": {"a": [1]}, "obs.a": [1]})


def test_a_copy_shares_nothing_and_map_keeps_what_it_is_given():
    batch = Batch({"obs": [1, 2]})
    batch.copy()["obs"][0] = 9
    mapped = batch.map(memoryview)["obs"]
    assert isinstance(mapped, memoryview) and mapped.tolist() == [1, 2]


def test_slices_concatenate_to_the_whole():
    batch = Batch(random_fields(7, np.random.default_rng(0)))
    assert_same(Batch.concatenate([batch[:2], {}, batch[2:2], batch[2:]]), batch)
    assert len(Batch.concatenate([])) == 0


@pytest.mark.parametrize("other", [{"b": [1]}, {"a": [[1]]}, {"a": ["1"]}])
def test_unlike_batches_do_not_concatenate(other):
    with pytest.raises(UsageError, match="'a'"):
        Batch.concatenate([{"a": [1]}, other])


def test_minibatches_give_every_row_once():
    batch = Batch({"obs": np.arange(65)})
    parts = [each["obs"].tolist() for each in batch.minibatches(64, seed=0)]
    assert list(map(len, parts)) == [64, 1] and parts[0] != sorted(parts[0])
    assert sorted(parts[0] + parts[1]) == list(range(65))


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_rows_are_grouped_by_episode_and_agent_in_time_order(seed):
    rng = np.random.default_rng(seed)
    parts = [
        [(episode, agent, step) for step in range(rng.integers(1, 5))]
        for episode in (3, 10)
        for agent in ("blue", "red")
    ]
    rows = [row for part in parts for row in part]
    ordered = Batch(dict(zip(("episode", "agent", "step"), zip(*rows, strict=True), strict=True)))
    shuffled = ordered[rng.permutation(len(rows))]
    before = shuffled.copy()
    assert_same(shuffled.grouped(), ordered)
    assert [list(zip(*each.values(), strict=True)) for each in shuffled.episodes()] == parts
    assert_same(shuffled, before)


def test_without_ids_episodes_end_at_flags():
    batch = Batch({"obs": range(5), "terminated": [0, 1, 0, 0, 0], "truncated": [0, 0, 1, 0, 0]})
    assert [each["obs"].tolist() for each in batch.episodes()] == [[0, 1], [2], [3, 4]]
    assert batch[:0].episodes() == []


def test_each_key_of_a_reward_signal_reads_back_its_own():
    batch = Batch({keys.value_estimates("extrinsic"): [1], keys.returns("extrinsic"): [9]})
    assert batch[keys.value_estimates("extrinsic")] == 1 and batch[keys.returns("extrinsic")] == 9
    assert len({getattr(keys, name)(0) for name in keys.__all__}) == len(keys.__all__)


def test_a_teammate_keeps_its_column_when_another_leaves():
    values, mask, ids = pad_teams([{"A": [1, 1], "B": [2, 2]}, {"B": [3, 3]}, {}])
    assert ids == ("A", "B")
    assert values[..., 0].tolist() == [[1, 2], [0, 3], [0, 0]]
    assert mask.tolist() == [[True, True], [False, True], [False, False]]


def test_given_ids_fix_the_columns():
    assert pad_teams([{"B": np.uint8(2)}], ids="ABC").values.tolist() == [[0, 2, 0]]
    with pytest.raises(UsageError, match="'D'"):
        pad_teams([{"D": 1}], ids="ABC")


def test_a_builder_copies_steps_and_pads_teams():
    builder, obs = Builder(teams=["mates"]), np.uint8([1])
    builder.append({"obs": obs, "mates": [1.0, 2.0]})
    obs[0] = 2
    builder.append({"obs": obs, "mates": [3.0]})
    expected = {
        "obs": np.uint8([[1], [2]]),
        "mates": np.array([[1.0, 2], [3, 0]]),
        "mates.mask": np.array([[True, True], [True, False]]),
    }
    assert_same(builder.build(), expected)
    builder.clear()
    assert len(builder) == len(builder.build()) == 0


def test_a_builder_refuses_fields_of_unequal_lengths():
    builder = Builder()
    builder.append({"obs": 1, "reward": 0})
    builder.append({"obs": 2})
    with pytest.raises(UsageError, match="'obs': 2, 'reward': 1"):
        builder.build()


def test_a_failed_append_changes_nothing():
    builder = Builder()
    builder.append({"obs": 1, "reward": 0})
    with pytest.raises(UsageError, match="reward"):
        builder.append({"obs": 2, "reward": [1, 2]})
    assert builder.lengths() == {"obs": 1, "reward": 1}
