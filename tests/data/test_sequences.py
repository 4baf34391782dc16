import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.data import Sequences

FIVE = {"obs": [1, 2, 3, 4, 5]}


def listed(sequences):
    padded = sequences.padded()
    return [obs[mask].tolist() for obs, mask in zip(padded["obs"], padded["mask"], strict=True)]


def test_the_tail_is_padded_on_the_right_and_masked():
    padded = Sequences.cut(FIVE, 2).padded()
    assert padded["obs"].tolist() == [[1, 2], [3, 4], [5, 0]]
    assert padded["mask"].tolist() == [[True, True], [True, True], [True, False]]


def test_each_field_has_its_own_padding():
    rows = {
        "legal": [[True, False]],
        "action_mask": np.float32([[0, 1]]),
        "image": np.uint8([[7]]),
        "logit": [-np.inf],
        "action": [3],
    }
    padded = Sequences.cut(rows, 2).padded({"action": -1})
    assert padded["legal"].tolist() == [[[True, False], [True, True]]]
    assert padded["action_mask"].tolist() == [[[0, 1], [1, 1]]]
    assert padded["image"].dtype == np.uint8
    assert padded["logit"].tolist() == [[-np.inf, 0]]
    assert padded["action"].tolist() == [[3, -1]]


@pytest.mark.parametrize("seed", range(20))
def test_cutting_agrees_with_slicing_each_episode(seed):
    rng = np.random.default_rng(seed)
    length = int(rng.integers(1, 5))
    stride, done = int(rng.integers(1, length + 1)), rng.random(30) < 0.2
    expected = []
    for episode in np.split(np.arange(30), np.flatnonzero(done[:-1]) + 1):
        for start in range(0, len(episode), stride):
            expected.append(episode[start : start + length].tolist())
            if start + length >= len(episode):
                break
    rows = {"obs": np.arange(30), "done": done}
    assert listed(Sequences.cut(rows, length, stride=stride)) == expected
    assert listed(Sequences.cut(rows, length, stride=stride, last=2)) == expected[-2:]


def test_a_shuffle_keeps_the_short_tail_last_and_loses_no_row():
    orders = {tuple(Sequences.cut(FIVE, 2).shuffled(seed).rows()["obs"]) for seed in range(10)}
    assert orders == {(1, 2, 3, 4, 5), (3, 4, 1, 2, 5)}


@pytest.mark.parametrize(
    ("rows", "kept"), [(9, [[1, 2], [3, 4], [5]]), (4, [[3, 4], [5]]), (2, [[5]]), (0, [])]
)
def test_a_truncation_falls_between_sequences(rows, kept):
    assert listed(Sequences.cut(FIVE, 2).truncated(rows)) == kept


def test_a_sample_is_of_whole_sequences():
    drawn = listed(Sequences.cut(FIVE, 2).sample(40, seed=0))
    assert len(drawn) == 40 and set(map(tuple, drawn)) == {(1, 2), (3, 4), (5,)}


def test_concatenated_sequences_are_padded_to_the_longest():
    first = Sequences.cut({"obs": [1, 2, 3], "episode": [0, 1, 1]})
    joined = Sequences.concatenate([first, Sequences.cut({"obs": [4, 5, 6], "episode": [0, 0, 0]})])
    assert joined.lengths.tolist() == [1, 2, 3] and joined.length == 3
    assert listed(joined) == [[1], [2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Sequences.cut(FIVE, 0), "length"),
        (lambda: Sequences.cut(FIVE, 2, stride=3), "skip rows"),
        (lambda: Sequences.cut(FIVE, 2).padded({"obs": 0.5}), "obs"),
        (lambda: Sequences.cut(FIVE, 2).padded({"ob": 1}), "'ob'"),
        (lambda: Sequences.cut({"mask": [1]}, 2).padded(), "Rename"),
        (lambda: Sequences.cut({"obs": []}, 2).sample(1), "no sequences"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(call, cause):
    with pytest.raises(UsageError, match=cause):
        call()
