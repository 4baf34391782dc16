"""A run's levels on disk. They hold their own weights, so they outlast any snapshot."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.agents.saved import SavedAgent, describe
from sparring.agents.tempering import tempered
from sparring.agents.weights import Arrays, PolicySpec, nest, stack, unnest
from sparring.core.errors import UsageError, command
from sparring.evaluation.expert import EXPERT
from sparring.evaluation.levels import LEVELS
from sparring.runs.folder import RunFolder
from sparring.store.damage import reading
from sparring.store.tensors import read_meta, read_tensors, write_tensors


def write_levels(
    folder: RunFolder, policy_spec: PolicySpec, weights: Mapping[str, Arrays], details: Mapping
) -> None:
    """One file, so that they are always from the same measurement."""
    write_tensors(folder.levels, "levels", nest(weights), describe(policy_spec, **details))


def read_level(folder: RunFolder, level: str) -> tuple[SavedAgent, dict[str, Any]]:
    """The agent, whose weights include its temperature, and how it was measured."""
    if not folder.levels.exists():
        raise UsageError(f"{folder.path} has no levels yet. Run: {command('levels', folder.path)}")
    arrays, meta = read_tensors(folder.levels, "levels")
    with reading(folder.levels):
        if level == EXPERT and not meta.get(EXPERT):
            renew = f"Its levels are older than search. Run: {command('levels', folder.path)}"
            raise UsageError(f"{folder.path} has no expert level. {meta.get('no_expert') or renew}")
        entries = {each["level"]: each for each in meta["levels"]}
        details = meta[EXPERT] if level == EXPERT else entries[level]
        return SavedAgent.checked(meta["blueprint"], unnest(arrays, level), folder.levels), details


def stored_levels(folder: RunFolder) -> tuple[str, ...]:
    with reading(folder.levels):
        return (*LEVELS, EXPERT) if read_meta(folder.levels, "levels").get(EXPERT) else LEVELS


def are_made_from(folder: RunFolder, best: SavedAgent) -> bool:
    """`hard` is the best agent at some temperature, so it is enough to compare its weights."""
    hard, details = read_level(folder, "hard")
    with reading(folder.levels):
        expected = tempered(best.policy_spec, best.weights, details["temperature"])
    # The two files may differ in format version, and so in the names of their arrays.
    found, expected = stack([hard.weights]), stack([expected])
    return expected.keys() == found.keys() and all(
        array.shape == expected[name].shape and np.allclose(array, expected[name], rtol=1e-6)
        for name, array in found.items()
    )


def renewal_command(folder: RunFolder) -> str:
    """It asks again for the scores that these levels were asked to have."""
    with reading(folder.levels):
        levels = read_meta(folder.levels, "levels")["levels"]
        asked = {each["level"]: each.get("asked") for each in levels}
        flags = [f"--{level}={asked[level]:g}" for level in LEVELS if asked[level] is not None]
    return command("levels", folder.path, *flags)
