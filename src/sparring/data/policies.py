"""The experience of several policies that play in the same environments."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from sparring.core.errors import UsageError
from sparring.data.batch import Batch, Fields
from sparring.data.checks import check_int
from sparring.data.episodes import labels


def times(batch: Batch) -> np.ndarray:
    """Each row's environment step, as a record that sorts by `episode` (if any), then `step`."""
    names = ["episode", "step"] if "episode" in batch else ["step"]
    return np.rec.fromarrays([labels(batch, name) for name in names], names=names)  # type: ignore[call-overload]


class PolicyBatches(Mapping[str, Batch]):
    """A mapping from each policy's name to its `Batch`, for `env_steps` environment steps."""

    def __init__(self, batches: Mapping[str, Fields], env_steps: int) -> None:
        self._batches = {policy: Batch(batch) for policy, batch in batches.items()}
        self.env_steps = check_int("env_steps", env_steps, least=0)

    @staticmethod
    def split(
        batch: Fields, policy_of: Mapping[Any, str] | Callable[[Any], str]
    ) -> "PolicyBatches":
        """Split a batch by policy, given a mapping or a function from `agent` to policy.

        The batch needs the fields `agent` and `step`. Rows with the same `episode` and `step`
        count as one environment step.
        """
        batch = Batch(batch)
        agents = labels(batch, "agent")
        members: dict[str, list[Hashable]] = {}
        for agent in np.unique(agents).tolist():
            if isinstance(policy_of, Mapping) and agent not in policy_of:
                raise UsageError(f"The agent {agent!r} has no policy. Add it to policy_of.")
            policy = policy_of[agent] if isinstance(policy_of, Mapping) else policy_of(agent)
            members.setdefault(policy, []).append(agent)
        batches = {name: batch[np.isin(agents, np.array(each))] for name, each in members.items()}
        return PolicyBatches(batches, len(np.unique(times(batch))))

    @staticmethod
    def concatenate(parts: Iterable["PolicyBatches"]) -> "PolicyBatches":
        """Join each policy's batches into a copy, and add up the environment steps."""
        parts = list(parts)
        batches = {
            policy: Batch.concatenate(part[policy] for part in parts if policy in part)
            for policy in dict.fromkeys(policy for part in parts for policy in part)
        }
        return PolicyBatches(batches, sum(part.env_steps for part in parts))

    @property
    def agent_steps(self) -> int:
        """The number of rows, summed over the policies."""
        return sum(map(len, self.values()))

    def copy(self) -> "PolicyBatches":
        """Return a copy of every policy's batch."""
        return PolicyBatches({name: batch.copy() for name, batch in self.items()}, self.env_steps)

    def __getitem__(self, policy: str) -> Batch:
        return self._batches[policy]

    def __iter__(self) -> Iterator[str]:
        return iter(self._batches)

    def __len__(self) -> int:
        return len(self._batches)

    def __repr__(self) -> str:
        return f"PolicyBatches({self._batches}, env_steps={self.env_steps})"
