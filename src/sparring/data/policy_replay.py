"""Replay for several policies: a buffer for each, or one buffer of whole time steps."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from sparring.core.errors import UsageError
from sparring.data import episodes
from sparring.data.batch import Batch
from sparring.data.checks import Seed, check_fraction, check_int, generator
from sparring.data.policies import PolicyBatches, times
from sparring.data.prioritized import PrioritizedReplayBuffer, require_own_names
from sparring.data.replay import ReplayBuffer

Buffer = ReplayBuffer | PrioritizedReplayBuffer


def _by_step(policy: str, batch: Batch, steps: int) -> Batch:
    """Fields shaped (steps, agents, ...)."""
    if not len(batch) or len(batch) % steps:
        raise UsageError(
            f"In lockstep a policy has equally many rows at every step, but {policy!r} has "
            f"{len(batch)} rows for {steps} steps. Pad its rows, or use mode='independent'."
        )
    agents = len(batch) // steps
    if agents > 1 and "agent" in batch:
        # Each agent's rows are in time order, whether or not the agents' rows alternate.
        ids = episodes.labels(batch, "agent")
        if (np.unique(ids, return_counts=True)[1] != steps).any():
            raise UsageError(f"In lockstep each agent of {policy!r} needs a row at every step.")
        batch = batch[np.argsort(ids, kind="stable").reshape(agents, steps).T.ravel()]
    return batch.map(lambda array: array.reshape(steps, agents, *array.shape[1:]))


def _require_same_times(batches: dict[str, Batch], steps: int) -> None:
    clock = None
    for policy, batch in batches.items():
        if "step" in batch:
            names = [name for name in ("episode", "step") if name in batch]
            found = times(Batch({name: batch[name].ravel() for name in names})).reshape(steps, -1)
            if clock is None or clock.dtype.names != found.dtype.names:
                clock = found[:, :1]
            if (found != clock).any():
                raise UsageError(
                    f"The rows of {policy!r} are not from the same steps as the others. "
                    "Give every agent's rows in the same order, or use mode='independent'."
                )


class PolicyReplay:
    """Replay for several policies. It counts `env_steps` and `agent_steps`, and cannot be saved.

    Args:
        capacity: Rows for each policy, or in lockstep mode environment steps.
        mode: `independent` samples each policy from a buffer of its own. `lockstep` gives all
            policies their rows from the same environment steps.
        warm_up: How much a policy must have stored, in the units of `capacity`, to be sampled.
        alpha: Makes the replay prioritised. Fields named `index` or `weight` are then refused.
        seed: An integer or a NumPy generator.
    """

    def __init__(
        self,
        capacity: int,
        mode: Literal["independent", "lockstep"] = "independent",
        *,
        warm_up: int = 0,
        alpha: float | None = None,
        seed: Seed = None,
    ) -> None:
        if mode not in ("independent", "lockstep"):
            raise UsageError(f"mode must be 'independent' or 'lockstep', not {mode!r}.")
        self._capacity = check_int("capacity", capacity)
        self._warm_up = max(1, check_int("warm_up", warm_up, least=0))
        self._alpha = None if alpha is None else check_fraction("alpha", alpha)
        self._rng = generator(seed)
        self._joint = self._new_buffer() if mode == "lockstep" else None
        self._buffers: dict[str, Buffer] = {}  # in lockstep, the joint buffer under every name
        self._names: dict[str, dict[str, str]] = {}  # a policy's fields in the joint buffer
        self.env_steps = self.agent_steps = 0  # ever added

    def _new_buffer(self) -> Buffer:
        if self._alpha is None:
            return ReplayBuffer(self._capacity, seed=self._rng)
        return PrioritizedReplayBuffer(self._capacity, self._alpha, seed=self._rng)

    def sizes(self) -> dict[str, int]:
        """Return how many rows each policy holds, or in lockstep mode how many steps."""
        return {policy: len(buffer) for policy, buffer in self._buffers.items()}

    def add(self, batches: PolicyBatches) -> None:
        """Copy each policy's rows into the replay."""
        if not isinstance(batches, PolicyBatches):
            raise UsageError("Wrap the policies' batches as PolicyBatches(batches, env_steps).")
        if self._joint is None:
            self._add_independent(batches)
        elif batches.env_steps or batches.agent_steps:
            self._add_lockstep(self._joint, batches)
        self.env_steps += batches.env_steps
        self.agent_steps += batches.agent_steps

    def _add_independent(self, batches: PolicyBatches) -> None:
        """All are checked before any is written."""
        state, buffers, checked = self._rng.bit_generator.state, dict(self._buffers), {}
        for policy, batch in batches.items():
            try:
                if policy not in buffers:
                    buffers[policy] = self._new_buffer()
                if len(batch):
                    checked[policy] = buffers[policy]._checked(batch)
            except UsageError as error:
                self._rng.bit_generator.state = state
                raise UsageError(f"Policy {policy!r}: {error}") from error
        self._buffers = buffers
        for policy, rows in checked.items():
            buffers[policy]._ring.write(*rows)

    def _add_lockstep(self, joint: Buffer, batches: PolicyBatches) -> None:
        steps = check_int("env_steps", batches.env_steps)
        stepped = {policy: _by_step(policy, batch, steps) for policy, batch in batches.items()}
        _require_same_times(stepped, steps)
        names, fields = {}, {"done": np.zeros(steps, bool)}
        for policy, batch in stepped.items():
            if self._alpha is not None:
                require_own_names(batch)
            names[policy] = {name: f"{policy!r}/{name}" for name in batch}
            fields |= {names[policy][name]: array for name, array in batch.items()}
            fields["done"] |= episodes.ended(batch, slice(None), steps)
        # Under their own names too, so that the joint buffer's sequences stop where these change.
        for name in ("episode", "step"):
            if holders := sorted((each for each in stepped if name in stepped[each]), key=repr):
                fields[name] = stepped[holders[0]][name]
        joint.add(fields)
        self._names, self._buffers = names, dict.fromkeys(names, joint)

    def sample(self, count: int, policy: str | None = None, **options: Any) -> PolicyBatches | None:
        """Sample for each policy that is past its warm-up, or only for `policy`.

        The result is None if no such policy is ready. `options` go to the buffer's `sample`.
        """
        count = check_int("The number to sample", count)
        ready = [
            name
            for name, buffer in self._buffers.items()
            if policy in (None, name) and buffer.added >= self._warm_up
        ]
        if not ready:
            return None
        steps = count * (options.get("length") or 1)
        if self._joint is None:
            batches = {name: self._buffers[name].sample(count, **options) for name in ready}
        else:
            drawn = self._joint.sample(count, **options)
            axis = 1 if options.get("length") is None else 2
            batches = {name: self._share_of(name, drawn, axis) for name in ready}
        return PolicyBatches(batches, steps)

    def _share_of(self, policy: str, drawn: Batch, agent_axis: int) -> Batch:
        """A policy's rows of the joint sample, with each step's agents next to each other."""
        fields = {}
        for name, stored in self._names[policy].items():
            array = np.moveaxis(drawn[stored], agent_axis, 1)
            agents = array.shape[1]
            fields[name] = array.reshape(len(drawn) * agents, *array.shape[2:])
        for name in ("index", "weight"):
            if name in drawn:
                fields[name] = drawn[name].repeat(agents)
        return Batch(fields)

    def update_priorities(self, policy: str, index: ArrayLike, errors: ArrayLike) -> None:
        """Set priorities, as for a buffer. In lockstep mode, policies share a step's priority."""
        buffer = self._buffers[policy]
        if not isinstance(buffer, PrioritizedReplayBuffer):
            raise UsageError("This replay is uniform. Make it with alpha= to use priorities.")
        buffer.update_priorities(index, errors)
