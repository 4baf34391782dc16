"""An agent as it is stored: weights, and all that is needed to use them without the game."""

from pathlib import Path
from typing import Any, NamedTuple

from sparring.agents.weights import Arrays, Blueprint, check_fit
from sparring.store.damage import reading
from sparring.store.tensors import read_tensors


class SavedAgent(NamedTuple):
    blueprint: Blueprint
    weights: Arrays
    path: Path

    @classmethod
    def read(cls, path: Path) -> "SavedAgent":
        weights, meta = read_tensors(path, "snapshot")
        with reading(path):
            blueprint = Blueprint.model_validate(meta["blueprint"])
            check_fit(blueprint.template, weights, path)
        return cls(blueprint, weights, path)


def describe(blueprint: Blueprint, **details: Any) -> dict[str, Any]:
    """The description to store beside a snapshot's weights."""
    return {"blueprint": blueprint.model_dump(mode="json"), **details}
