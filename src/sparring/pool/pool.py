"""The public pool. It checks what it is given, and keeps the weights and the ledger in step."""

import dataclasses
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, PyTree

from sparring.core.errors import UsageError
from sparring.league.samplers.contract import Stats
from sparring.league.settings import SamplerSettings
from sparring.pool import acting
from sparring.pool.ledger import Ledger
from sparring.pool.stack import Stack, owned


class Pool(eqx.Module):
    """Snapshots kept on the device, for use under `jit`, `vmap` and `scan`.

    Create one with `Pool.empty`. Methods that change the pool return a new one. Ids start at 0
    and are never reused, and a negative id means no snapshot.
    """

    _stack: Stack
    _ledger: Ledger
    valid: Bool[Array, ""]
    """False for good once a call under `jit` has had a bad value, which it then skips.

    Outside `jit`, a bad value raises `UsageError`.
    """

    @classmethod
    def empty(
        cls, example_weights: PyTree, capacity: int = 32, sampler: str = "plr", **options: Any
    ) -> "Pool":
        """Create a pool for weights like the example. `options` are a `League`'s settings."""
        settings = SamplerSettings.from_keywords(capacity=capacity, sampler=sampler, **options)
        stack = Stack.like(example_weights, settings.capacity)
        return cls(stack, Ledger.empty(settings), jnp.array(True))

    @property
    def ids(self) -> Int[Array, " capacity"]:
        """The id in each slot, or -1, in no particular order. The newest is `ids.max()`."""
        return self.stats.ids

    @property
    def size(self) -> Int[Array, ""]:
        """The number of snapshots in the pool."""
        return jnp.sum(self.ids >= 0, -1)

    @property
    def stats(self) -> Stats:
        """The arrays `ids`, `win_rate`, `priority` and `age`, with one entry for each slot."""
        return self._ledger.stats

    def holds(self, ids: Int[ArrayLike, "*shape"]) -> Bool[Array, "*shape"]:
        """Return whether each id is in the pool."""
        return self._ledger.slots(_as_ids(ids)) >= 0

    def probabilities(self) -> Float[Array, " capacity"]:
        """Return the probability of sampling each of `ids`."""
        return self._ledger.probabilities()

    def get(self, id: Int[ArrayLike, "*shape"]) -> PyTree:
        """Return a snapshot's weights, or stacked weights for an array of ids.

        Under `jit`, an id that is not in the pool gives NaN, and `valid` becomes false.
        """
        id = _as_ids(id)
        slots = self._ledger.slots(id)
        self._flag(_check(slots >= 0, _NOT_HELD, id))
        return self._stack.take(slots)

    def add(
        self,
        weights: PyTree,
        priority: Float[ArrayLike, ""] = 1.0,
        *,
        keep: ArrayLike | None = None,
    ) -> "Pool":
        """Add a copy of the weights. A full pool first evicts a snapshot that is not in `keep`."""
        arrays = self._stack.checked(weights, ())
        return self._add(jax.tree.map(lambda array: array[None], arrays), priority, keep)

    def add_many(
        self,
        stacked: PyTree,
        priority: Float[ArrayLike, "*n"] = 1.0,
        *,
        keep: ArrayLike | None = None,
    ) -> "Pool":
        """Add the snapshots along axis 0, as if one by one. Give one priority, or one for each."""
        shapes = (leaf.shape for leaf in jax.tree.leaves(stacked) if eqx.is_array(leaf))
        count = next(shapes, ())[:1] or (1,)
        return self._add(self._stack.checked(stacked, count), priority, keep)

    def update(self, ids: Int[ArrayLike, "*n"], priorities: Float[ArrayLike, "*n"]) -> "Pool":
        """Set priorities. A repeated id gets the mean of its values.

        Evicted and negative ids are ignored. Either argument may be a scalar.
        """
        ids, priorities = _paired(ids, priorities, "priorities")
        ok = self._check_issued(ids) & self._check_priorities(priorities, ids < 0)
        slots = self._ledger.slots(jnp.where(ok, ids, -1))
        return self._with(self._ledger.prioritise(slots, priorities), ok)

    def record(self, ids: Int[ArrayLike, "*n"], scores: Float[ArrayLike, "*n"]) -> "Pool":
        """Record the learner's score, from 0 to 1, in one game against each id, in order.

        Evicted and negative ids are ignored. Either argument may be a scalar.
        """
        ids, scores = _paired(ids, scores, "scores")
        ok = self._check_issued(ids) & _check(
            (ids < 0) | ((scores >= 0) & (scores <= 1)),
            "A score must be from 0 (a loss) to 1 (a win), not {}.",
            scores,
        )
        slots = self._ledger.slots(jnp.where(ok, ids, -1))
        return self._with(self._ledger.record(slots, scores), ok)

    def sample(
        self, key: PRNGKeyArray, n: int, used: Bool[ArrayLike, " n"] | None = None
    ) -> tuple[Int[Array, " n"], "Pool"]:
        """Sample `n` ids with replacement, and return them with the updated pool.

        `n` is static. If `used` is given, only the samples that it marks reset a snapshot's age,
        which the `plr` sampler uses.
        """
        if n < 0:
            raise UsageError(f"Cannot draw {n} snapshots.")
        used = jnp.ones(n, bool) if used is None else owned(used).astype(bool)
        if used.shape != (n,):
            raise UsageError(f"used has shape {used.shape}, but {n} draws need ({n},).")
        ok = _check(self.size > 0, "The pool has no snapshot to draw. Add one first.")
        ids, ledger = self._ledger.draw(key, used & ok)
        return ids, self._with(ledger, ok)

    def act(
        self,
        policy: acting.Policy,
        ids: Int[ArrayLike, " rows"],
        memory: PyTree,
        obs: PyTree,
        legal: PyTree,
        key: PRNGKeyArray,
        greedy: bool = False,
    ) -> tuple[PyTree, PyTree]:
        """Play row i with snapshot `ids[i]`, and return the actions and the next memory.

        `policy(weights, memory, obs, legal) -> (memory, logits)` works on one unbatched row.
        `greedy` is static. A row with a negative id keeps its memory, and its action is -1, or NaN
        if continuous. Under `jit`, the same happens to a row whose snapshot was evicted, and this
        pool's `valid` becomes false.
        """
        ids = _as_ids(ids)
        if ids.ndim != 1 or not ids.size:
            raise UsageError(f"ids needs one id for each row, but has shape {ids.shape}.")
        rows = jax.tree.map(owned, {"memory": memory, "obs": obs, "legal": legal})
        for path, leaf in jax.tree.leaves_with_path(rows):
            if leaf.shape[:1] != ids.shape:
                name = jax.tree_util.keystr(path, simple=True, separator=".")
                raise UsageError(
                    f"{name} has shape {leaf.shape}, but needs one row for each of {len(ids)} ids."
                )
        slots = self._ledger.slots(ids)
        self._flag(_check((slots >= 0) | (ids < 0), _NOT_HELD, ids))
        return acting.act(policy, self._stack, slots, **rows, key=key, greedy=bool(greedy))

    def _add(self, arrays: tuple[Any, ...], priority: Any, keep: Any) -> "Pool":
        count = len(jax.tree.leaves(arrays)[0])
        priority = owned(priority).astype(jnp.float32)
        if priority.shape not in ((), (count,)):
            raise UsageError(f"priority has shape {priority.shape}; give one, or one a snapshot.")
        priorities = jnp.broadcast_to(priority, (count,))
        newcomers = arrays, priorities, self._check_priorities(priorities)
        keep = _as_ids(() if keep is None else keep).ravel()
        (stack, ledger), added = _admit(self._stack, self._ledger, newcomers, keep)
        _check(added, "The pool is full, and every snapshot is in `keep`. Raise the capacity.")
        return Pool(stack, ledger, self.valid & added.all())

    def _check_issued(self, ids: Int[Array, " n"]) -> Bool[Array, " n"]:
        return _check(ids < self._ledger.next_id, "No snapshot has had the id {} yet.", ids)

    def _check_priorities(
        self, priorities: Float[Array, " n"], unused: Bool[ArrayLike, "*n"] = False
    ) -> Bool[Array, " n"]:
        ok, message = jnp.isfinite(priorities), "A priority must be a finite number, not {}."
        if (settings := self._ledger.settings).draws_in_proportion:
            ok &= priorities >= 0
            message = (
                f"Under {settings.sampler} a priority must be finite and at least 0, not {{}}."
            )
        return _check(ok | unused, message, priorities)

    def _flag(self, ok: Bool[Array, "*n"]) -> None:
        """For the calls that return no pool: mark this one, if it is the traced function's own.

        JAX gives such a function a copy of each argument, so the caller's pool stays as it was. A
        pool from an outer scope is left alone, as the tracer would escape with it.
        """
        valid = self.valid & ok.all()
        traces = [each._trace for each in (self.valid, valid) if isinstance(each, jax.core.Tracer)]
        if len(traces) == 2 and traces[0] is traces[1]:
            object.__setattr__(self, "valid", valid)

    def _with(self, ledger: Ledger, ok: Bool[Array, "*n"]) -> "Pool":
        return dataclasses.replace(self, _ledger=ledger, valid=self.valid & ok.all())


_NOT_HELD = (
    "Snapshot {} is not in the pool. To stop the eviction of ids that are in play, "
    "pass them to add() as `keep`."
)


@jax.jit
def _admit(
    stack: Stack, ledger: Ledger, newcomers: tuple[Any, Array, Array], keep: Int[Array, " kept"]
) -> tuple[tuple[Stack, Ledger], Bool[Array, " n"]]:
    def one(carry: tuple[Stack, Ledger], newcomer: Any) -> tuple[tuple[Stack, Ledger], Array]:
        (stack, ledger), (arrays, priority, ok) = carry, newcomer
        slot = jnp.where(ok, ledger.vacancy(keep), -1)
        return (stack.put(slot, arrays), ledger.admit(slot, priority)), slot >= 0

    return jax.lax.scan(one, (stack, ledger), newcomers)


def _check(
    ok: Bool[Array, "*shape"], message: str, values: Array | None = None
) -> Bool[Array, "*shape"]:
    """Raise, with the first bad value, if `ok` is known now. A traced caller must heed `ok`."""
    if not isinstance(ok, jax.core.Tracer) and not ok.all():
        raise UsageError(message if values is None else message.format(values[~ok][0]))
    return ok


def _as_ids(ids: Any) -> Int[Array, "*shape"]:
    ids = owned(ids)
    if ids.size and not jnp.issubdtype(ids.dtype, jnp.integer):
        raise UsageError(f"Ids must be integers, not {ids.dtype}.")
    return ids.astype(jnp.int32)


def _paired(ids: Any, values: Any, name: str) -> tuple[Int[Array, " n"], Float[Array, " n"]]:
    """Only a scalar is broadcast: shapes (n, 1) and (n,) would pair every id with every value."""
    ids, values = _as_ids(ids), owned(values).astype(jnp.float32)
    if ids.ndim and values.ndim and ids.shape != values.shape:
        raise UsageError(f"ids has shape {ids.shape}, but {name} has {values.shape}.")
    ids, values = jnp.broadcast_arrays(ids, values)
    return ids.ravel(), values.ravel()
