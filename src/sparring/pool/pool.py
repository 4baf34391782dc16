"""The public pool. It validates arguments, and keeps the weights and the slot table in sync."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.extend.core import get_opaque_trace_state
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, PyTree

from sparring.core.errors import UsageError
from sparring.league.samplers.contract import Stats
from sparring.league.settings import SamplerSettings
from sparring.pool import acting
from sparring.pool.slots import SlotTable
from sparring.pool.stack import Stack, to_jax


class _Scope:
    """A pytree node without leaves, which records the JAX trace in which it was built.

    JAX unflattens a traced function's arguments inside the trace, so this tells a function's own
    copy of a pool from a pool that it closes over.
    """

    def __init__(self) -> None:
        self.trace = get_opaque_trace_state()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Scope, ()  # a trace cannot be copied or pickled


jax.tree_util.register_pytree_node(_Scope, lambda _: ((), None), lambda *_: _Scope())


class Pool(eqx.Module):
    """Snapshots kept on the device, for use under `jit`, `vmap` and `scan`.

    Create one with `Pool.empty`. Methods that change the pool return a new one. Ids start at 0
    and are never reused, and a negative id means no snapshot.
    """

    _stack: Stack
    _ledger: SlotTable
    valid: Bool[Array, ""]
    """False for good once a call under `jit` has had a bad value, which it then skips.

    Outside `jit`, a bad value raises `UsageError`.
    """
    _scope: _Scope = eqx.field(default_factory=_Scope, repr=False)

    @classmethod
    def empty(
        cls,
        example_weights: PyTree,
        capacity: int = 32,
        sampler: str | Callable[..., Any] = "plr",
        **options: Any,
    ) -> "Pool":
        """Create a pool for weights like the example. `options` are a `League`'s settings."""
        settings = SamplerSettings.from_keywords(capacity=capacity, sampler=sampler, **options)
        stack = Stack.like(example_weights, settings.capacity)
        return cls(stack, SlotTable.empty(settings), jnp.array(True))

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
        self._mark_invalid(_check(slots >= 0, _NOT_HELD, id))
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
        return self._with(self._ledger.set_priorities(slots, priorities), ok)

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
        used = jnp.ones(n, bool) if used is None else to_jax(used).astype(bool)
        if used.shape != (n,):
            raise UsageError(f"used has shape {used.shape}, but {n} draws need ({n},).")
        ok = _check(self.size > 0, "The pool has no snapshot to draw. Add one first.")
        ids, table = self._ledger.draw(key, used & ok)
        return ids, self._with(table, ok)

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
        rows = jax.tree.map(to_jax, {"memory": memory, "obs": obs, "legal": legal})
        for path, leaf in jax.tree.leaves_with_path(rows):
            if leaf.shape[:1] != ids.shape:
                name = jax.tree_util.keystr(path, simple=True, separator=".")
                raise UsageError(
                    f"{name} has shape {leaf.shape}, but needs one row for each of {len(ids)} ids."
                )
        slots = self._ledger.slots(ids)
        self._mark_invalid(_check((slots >= 0) | (ids < 0), _NOT_HELD, ids))
        return acting.act(policy, self._stack, slots, **rows, key=key, greedy=bool(greedy))

    def _add(self, arrays: tuple[Any, ...], priority: Any, keep: Any) -> "Pool":
        count = len(jax.tree.leaves(arrays)[0])
        priority = to_jax(priority).astype(jnp.float32)
        if priority.shape not in ((), (count,)):
            raise UsageError(f"priority has shape {priority.shape}; give one, or one a snapshot.")
        priorities = jnp.broadcast_to(priority, (count,))
        snapshots = arrays, priorities, self._check_priorities(priorities)
        keep = _as_ids(() if keep is None else keep).ravel()
        (stack, table), added = _add_each(self._stack, self._ledger, snapshots, keep)
        _check(added, "The pool is full, and every snapshot is in `keep`. Raise the capacity.")
        return Pool(stack, table, self.valid & added.all())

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

    def _mark_invalid(self, ok: Bool[Array, "*n"]) -> None:
        """For methods that return no pool: update `valid` in place, if this trace owns the pool.

        A traced function gets a copy of each argument, so the caller's pool is unchanged. A pool
        from an outer scope would leak the tracer, and one that `vmap` does not batch must stay so.
        """
        valid = self.valid & ok.all()
        if self._scope.trace == get_opaque_trace_state() and type(valid) is type(self.valid):
            object.__setattr__(self, "valid", valid)

    def _with(self, table: SlotTable, ok: Bool[Array, "*n"]) -> "Pool":
        return Pool(self._stack, table, self.valid & ok.all())


_NOT_HELD = (
    "Snapshot {} is not in the pool. To stop the eviction of ids that are in play, "
    "pass them to add() as `keep`."
)


@jax.jit
def _add_each(
    stack: Stack, table: SlotTable, snapshots: tuple[Any, Array, Array], keep: Int[Array, " kept"]
) -> tuple[tuple[Stack, SlotTable], Bool[Array, " n"]]:
    def one(carry: tuple[Stack, SlotTable], snapshot: Any) -> tuple[tuple[Stack, SlotTable], Array]:
        (stack, table), (arrays, priority, ok) = carry, snapshot
        slot = jnp.where(ok, table.free_slot(keep), -1)
        return (stack.put(slot, arrays), table.add(slot, priority)), slot >= 0

    return jax.lax.scan(one, (stack, table), snapshots)


def _check(
    ok: Bool[Array, "*shape"], message: str, values: Array | None = None
) -> Bool[Array, "*shape"]:
    """Raise, with the first bad value, if `ok` is known now. A traced caller must use `ok`."""
    if not isinstance(ok, jax.core.Tracer) and not ok.all():
        raise UsageError(message if values is None else message.format(values[~ok][0]))
    return ok


def _as_ids(ids: Any) -> Int[Array, "*shape"]:
    ids = to_jax(ids)
    if ids.size and not jnp.issubdtype(ids.dtype, jnp.integer):
        raise UsageError(f"Ids must be integers, not {ids.dtype}.")
    return ids.astype(jnp.int32)


def _paired(ids: Any, values: Any, name: str) -> tuple[Int[Array, " n"], Float[Array, " n"]]:
    """Only a scalar is broadcast: shapes (n, 1) and (n,) would pair every id with every value."""
    ids, values = _as_ids(ids), to_jax(values).astype(jnp.float32)
    if ids.ndim and values.ndim and ids.shape != values.shape:
        raise UsageError(f"ids has shape {ids.shape}, but {name} has {values.shape}.")
    ids, values = jnp.broadcast_arrays(ids, values)
    return ids.ravel(), values.ravel()
