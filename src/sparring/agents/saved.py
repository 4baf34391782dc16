"""An agent as it is stored: weights, and all that is needed to use them without the game."""

from pathlib import Path
from typing import Any, NamedTuple

from sparring.agents.mixture import unmixed
from sparring.agents.weights import Arrays, PolicySpec, check_fit, shapes_by_name
from sparring.core.errors import UsageError
from sparring.store.damage import reading
from sparring.store.tensors import read_tensors


class SavedAgent(NamedTuple):
    """One with a user's own network cannot play until it has been through `with_network`."""

    policy_spec: PolicySpec
    weights: Arrays
    path: Path

    @classmethod
    def read(cls, path: Path) -> "SavedAgent":
        weights, meta = read_tensors(path, "snapshot")
        with reading(path):
            return cls.checked(meta["blueprint"], weights, path)

    @classmethod
    def checked(cls, stored_spec: Any, weights: Arrays, path: Path) -> "SavedAgent":
        policy_spec = PolicySpec.model_validate(stored_spec)
        if not policy_spec.network.is_own:
            check_fit(policy_spec.template_of(weights), weights, path)
        return cls(policy_spec, weights, path)

    def with_network(self, reference: str) -> "SavedAgent":
        """If its network is a user's own, import that from `reference`. The weights must fit."""
        if not self.policy_spec.network.is_own:
            return self
        policy_spec = self.policy_spec.with_network(reference)
        weights = unmixed(self.weights)[0][1]
        stored, built = map(shapes_by_name, (weights, policy_spec.template_of(weights)))
        for name in stored | built:
            if stored.get(name) != built.get(name):
                raise UsageError(
                    f"{reference} is not the network that {self.path} was trained with: {name} is "
                    f"{built.get(name, 'absent')} in it, and {stored.get(name, 'absent')} in the "
                    "file. Go back to the code that was trained."
                )
        return self._replace(policy_spec=policy_spec)


def describe(policy_spec: PolicySpec, **details: Any) -> dict[str, Any]:
    """The description to store beside a snapshot's weights."""
    return {"blueprint": policy_spec.model_dump(mode="json"), **details}
