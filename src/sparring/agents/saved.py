"""An agent as it is stored: weights, and all that is needed to use them without the game."""

from pathlib import Path
from typing import Any, NamedTuple

from sparring.agents.weights import Arrays, PolicySpec, check_fit
from sparring.store.damage import reading
from sparring.store.tensors import read_tensors


class SavedAgent(NamedTuple):
    policy_spec: PolicySpec
    weights: Arrays
    path: Path

    @classmethod
    def read(cls, path: Path) -> "SavedAgent":
        weights, meta = read_tensors(path, "snapshot")
        with reading(path):
            policy_spec = PolicySpec.model_validate(meta["blueprint"])
            check_fit(policy_spec.template_of(weights), weights, path)
        return cls(policy_spec, weights, path)


def describe(policy_spec: PolicySpec, **details: Any) -> dict[str, Any]:
    """The description to store beside a snapshot's weights."""
    return {"blueprint": policy_spec.model_dump(mode="json"), **details}
