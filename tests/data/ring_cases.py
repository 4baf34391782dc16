"""What every ring must do, on the host or on a device.

Each case takes `make(capacity, alpha=None, seed=0)`, which gives an object with `add`, `all`,
`sample`, `update_priorities` and `len`; it is prioritised if `alpha` is given. Rows have two
fields, `obs` (float32, the row's number) and `terminated` (bool). A ring may pad sequences, if it
marks the real steps in `mask`, and may scale its weights by any common factor that keeps them at
most 1.
"""

import numpy as np

DRAWS = 4000


def rows(numbers, ends=()):
    numbers = np.array(numbers, np.float32)
    return {"obs": numbers, "terminated": np.isin(numbers, ends)}


def filled(ring, numbers, ends=()):
    for number in numbers:
        ring.add(rows([number], ends))
    return ring


def held(ring):
    return np.asarray(ring.all()["obs"]).tolist()


def drawn_pairs(ring):
    batch = ring.sample(DRAWS, length=2)
    pairs = np.asarray(batch["obs"])
    assert pairs.shape == (DRAWS, 2)
    if "mask" in batch:
        pairs = pairs[np.asarray(batch["mask"]).all(axis=1)]
    return set(map(tuple, pairs.tolist()))


def indices(ring, numbers):
    """The index that a sample gives for each of these rows."""
    batch = ring.sample(DRAWS)
    obs, index = np.asarray(batch["obs"]), np.asarray(batch["index"])
    return np.array([index[obs == number][0] for number in numbers])


def prioritise(ring, numbers, errors):
    ring.update_priorities(indices(ring, numbers), np.array(errors, np.float32))


def assert_drawn_in_proportion(ring, masses):
    obs = np.asarray(ring.sample(DRAWS)["obs"])
    assert set(obs.tolist()) <= set(masses)
    shares = [np.mean(obs == number) for number in masses]
    expected = np.array(list(masses.values())) / sum(masses.values())
    np.testing.assert_allclose(shares, expected, atol=0.035)  # over four standard errors


def a_full_ring_drops_its_oldest_row(make):
    ring = filled(make(3), [1, 2, 3, 4])
    assert held(ring) == [2, 3, 4] and len(ring) == 3


def an_add_may_fill_the_ring_exactly(make):
    ring = make(5)
    ring.add(rows([1, 2, 3, 4, 5]))
    assert held(ring) == [1, 2, 3, 4, 5] and len(ring) == 5


def an_add_may_wrap_around(make):
    ring = make(5)
    ring.add(rows([1, 2, 3]))
    ring.add(rows([4, 5, 6]))
    assert held(ring) == [2, 3, 4, 5, 6]


def an_overfull_add_keeps_its_newest_rows(make):
    ring = make(3)
    ring.add(rows(range(1, 8)))
    assert held(ring) == [5, 6, 7]
    assert held(filled(ring, [8])) == [6, 7, 8]


def a_reused_array_is_copied(make):
    ring, row = make(3), rows([1])
    ring.add(row)
    row["obs"][0] = 2
    ring.add(row)
    assert held(ring) == [1, 2]


def only_written_rows_are_drawn_and_equally(make):
    assert_drawn_in_proportion(filled(make(5), [1, 2, 3]), {1: 1, 2: 1, 3: 1})


def the_same_seed_gives_the_same_draws(make):
    first, again, other = (
        np.asarray(filled(make(3, seed=seed), [1, 2, 3]).sample(DRAWS)["obs"]) for seed in (0, 0, 1)
    )
    assert (first == again).all() and (first != other).any()


def sequences_never_cross_the_write_head(make):
    assert drawn_pairs(filled(make(4), range(1, 7))) == {(3, 4), (4, 5), (5, 6)}


def sequences_never_reach_unwritten_rows(make):
    assert drawn_pairs(filled(make(4), [1, 2, 3])) == {(1, 2), (2, 3)}


def sequences_never_cross_an_episodes_end(make):
    assert drawn_pairs(filled(make(4), range(1, 7), ends=[4])) == {(3, 4), (5, 6)}


def prioritised_sequences_keep_to_the_same_bounds(make):
    assert drawn_pairs(filled(make(4, alpha=0.5), range(1, 7), ends=[4])) == {(3, 4), (5, 6)}


def rows_are_drawn_in_proportion_to_priority_to_the_alpha(make):
    ring = filled(make(4, alpha=0.5), [1, 2, 3])
    prioritise(ring, [1, 2, 3], [1, -9, 36])
    assert_drawn_in_proportion(ring, {1: 1, 2: 3, 3: 6})


def a_new_row_gets_the_highest_priority(make):
    ring = filled(make(4, alpha=0.5), [1, 2])
    prioritise(ring, [1, 2], [1, 16])
    assert_drawn_in_proportion(filled(ring, [3]), {1: 1, 2: 4, 3: 4})


def weights_undo_the_bias_to_the_power_beta(make):
    ring = filled(make(4, alpha=0.5), [1, 2])
    prioritise(ring, [1, 2], [1, 16])
    for beta, ratio in [(1.0, 1 / 4), (0.5, 1 / 2), (0.0, 1)]:
        batch = ring.sample(DRAWS, beta=beta)
        obs, weight = np.asarray(batch["obs"]), np.asarray(batch["weight"])
        assert 0 < weight.max() <= 1 + 1e-6
        expected = weight.max() * np.where(obs == 1, 1, ratio)
        np.testing.assert_allclose(weight, expected, rtol=1e-3)


def an_update_for_an_overwritten_row_is_ignored(make):
    ring = filled(make(4, alpha=0.5), [1, 2, 3, 4])
    index = indices(ring, [1, 2])
    filled(ring, [5]).update_priorities(index, np.array([10_000, 4], np.float32))
    assert_drawn_in_proportion(ring, {2: 2, 3: 1, 4: 1, 5: 1})
    # Nor does it raise the priority that new rows get.
    assert_drawn_in_proportion(filled(ring, [6]), {3: 1, 4: 1, 5: 1, 6: 2})


UNIFORM_CASES = [
    a_full_ring_drops_its_oldest_row,
    an_add_may_fill_the_ring_exactly,
    an_add_may_wrap_around,
    an_overfull_add_keeps_its_newest_rows,
    a_reused_array_is_copied,
    only_written_rows_are_drawn_and_equally,
    the_same_seed_gives_the_same_draws,
]
SEQUENCE_CASES = [
    sequences_never_cross_the_write_head,
    sequences_never_reach_unwritten_rows,
    sequences_never_cross_an_episodes_end,
    prioritised_sequences_keep_to_the_same_bounds,
]
PRIORITY_CASES = [
    rows_are_drawn_in_proportion_to_priority_to_the_alpha,
    a_new_row_gets_the_highest_priority,
    weights_undo_the_bias_to_the_power_beta,
    an_update_for_an_overwritten_row_is_ignored,
]
CASES = UNIFORM_CASES + SEQUENCE_CASES + PRIORITY_CASES
