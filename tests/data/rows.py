"""Rows of awkward types, and an exact comparison."""

import numpy as np


def random_fields(count, rng):
    return {
        "flag": rng.random(count) < 0.5,  # first, so that the wider fields lie unaligned
        "obs": rng.random((count, 3), np.float32),
        "image": rng.integers(0, 256, (count, 2, 3, 1), np.uint8),
        "large": rng.integers(-(2**63), 2**63, count),
        "half": rng.random((count, 1)).astype(np.float16),
        "unused": np.zeros((count, 0), np.float32),
        "name": rng.choice(["red", "bleu-é", ""], count),
    }


def assert_same(batch, expected):
    assert list(batch) == list(expected)
    for name in batch:
        np.testing.assert_array_equal(batch[name], expected[name], err_msg=name, strict=True)
