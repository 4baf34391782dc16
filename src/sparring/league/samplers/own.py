"""A user's own sampler, held to the contract on every call."""

import dataclasses
import functools

import numpy as np

from sparring.core.errors import UsageError
from sparring.core.references import blaming, import_part, name_in
from sparring.league.samplers.contract import Array, Namespace, Options, Sampler, Stats

# Two snapshots with results, one without, and an empty slot.
_EXAMPLE = Stats(
    np.array([0, 3, 4, -1]), np.array([1.0, 0.5, 0, 0]), np.array([0, 0.5, 1, 0]), np.arange(4)
)


def own_sampler(reference: str) -> Sampler:
    name = name_in(reference)
    if reference.startswith(":"):  # from a stored league, which works until it must sample
        return Sampler(functools.partial(_not_given, name))
    found = import_part(reference)
    sampler = found if isinstance(found, Sampler) else Sampler(found)
    return dataclasses.replace(sampler, weights=functools.partial(_checked, name, sampler))


def try_out(sampler: Sampler, options: Options) -> None:
    """So that a mistake shows before any training."""
    sampler(_EXAMPLE, options, np)


def _not_given(name: str, *_: object) -> Array:
    raise UsageError(
        f"This league has its own sampler, {name}, and opening it imports no code that it names. "
        f"Pass it, or another one: League(folder, sampler={name})."
    )


def _checked(name: str, sampler: Sampler, stats: Stats, options: Options, xp: Namespace) -> Array:
    call = f"The sampler {name}(stats, options, xp), given arrays of shape {stats.ids.shape},"
    with blaming(call):
        weights = sampler(stats, options, xp)
        if (shape := getattr(weights, "shape", None)) != stats.ids.shape:
            found = f"a {type(weights).__name__}" if shape is None else f"shape {shape}"
            raise UsageError(f"{call} returned {found}. It must return an array of that shape.")
        if xp is np:  # compiled code has no values to check
            filled = np.asarray(weights, float)[stats.ids >= 0]
            if len(bad := filled[~(np.isfinite(filled) & (filled >= 0))]):
                raise UsageError(
                    f"{call} gave the weight {bad[0]}. Each must be 0 or more, and finite."
                )
    return weights
