"""The ring on the device, under the cases that the host's rings also pass."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.learners.replay.priorities import Priorities
from sparring.learners.replay.ring import NO_ROW, Ring
from tests.data import ring_cases

ROW = {"obs": np.float32(0), "terminated": np.False_}
WIDTH = 8  # every add is padded to this, with masked rows among the real ones

add, update_priorities = jax.jit(Ring.add), jax.jit(Ring.update_priorities)


@jax.jit(static_argnums=(1, 2))
def sample(ring, count, length, key, beta):
    first, weight = ring.draw(count, key, beta)
    serial, real = ring.follow(first, length)
    return ring.read(serial.T) | {"mask": real.T, "index": first, "weight": weight}


class AsOnTheHost:
    def __init__(self, capacity, alpha=None, seed=0):
        self.ring = Ring.empty(ROW, capacity, alpha is not None)
        self.alpha, self.key, self.last = alpha, jax.random.key(seed), NO_ROW

    def add(self, rows):
        used = np.isin(range(WIDTH), [0, 2, 3, 4, 5, 6, 7][: len(rows["obs"])])
        padded = {name: np.full(WIDTH, 99, rows[name].dtype) for name in rows}
        before, serials = np.full(WIDTH, NO_ROW), np.asarray(self.ring.serials(used))
        for row, place in enumerate(np.flatnonzero(used)):
            for name in rows:
                padded[name][place] = rows[name][row]
            before[place] = self.last
            self.last = NO_ROW if rows["terminated"][row] else serials[place]
        self.ring = add(self.ring, padded, used, before)

    def __len__(self):
        return int(self.ring.size)

    def all(self):
        return self.ring.read(int(self.ring.written) - np.arange(len(self), 0, -1))

    def sample(self, count, length=None, beta=1.0):
        self.key, key = jax.random.split(self.key)
        batch = jax.device_get(sample(self.ring, count, length or 1, key, beta))
        return batch if length else batch | {"obs": batch["obs"][:, 0]}

    def update_priorities(self, index, errors):
        self.ring = update_priorities(self.ring, index, errors, self.alpha)


@pytest.mark.parametrize("case", ring_cases.CASES, ids=lambda case: case.__name__)
def test_the_device_ring_does_what_the_hosts_do(case):
    case(AsOnTheHost)


def test_serials_start_again_before_they_overflow():
    ring = AsOnTheHost(4)
    ring.ring = ring.ring._replace(written=jnp.int32(2**30 - 4))
    ring_cases.filled(ring, range(1, 7))
    assert ring.ring.written == 2
    assert ring_cases.drawn_pairs(ring) == {(3, 4), (4, 5), (5, 6)}


@pytest.mark.parametrize("alpha", [None, 0.5])
def test_an_empty_ring_gives_rows_of_no_weight(alpha):
    assert not AsOnTheHost(4, alpha).sample(ring_cases.DRAWS)["weight"].any()


def test_a_tree_of_several_levels_draws_in_proportion():
    @jax.jit
    def drawn():
        slots, masses = jnp.array([3, 299, 299, 17, 40]), jnp.array([1.0, 2, 5, 4, 100])
        tree = Priorities.empty(300).set(slots, masses, slots != 40)
        return tree.draw(4000, jax.random.key(0))

    slots, masses = map(np.asarray, drawn())
    assert set(zip(slots, masses, strict=True)) == {(3, 1), (17, 4), (299, 5)}
    shares = [np.mean(slots == slot) for slot in (3, 17, 299)]
    np.testing.assert_allclose(shares, [0.1, 0.4, 0.5], atol=0.035)
