"""Checks on what callers pass. Each raises a UsageError that names the argument or the field."""

from collections.abc import Collection, Iterator
from numbers import Real
from typing import Any

import numpy as np

from sparring.core.errors import UsageError
from sparring.core.memory import available_memory

Seed = int | np.random.Generator | None

NUMBERS = "biufc"
TEXT = "SU"


def check_int(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, float) and value.is_integer():  # such as 1e6
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, (int, np.integer)) or value < least:
        raise UsageError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def check_fraction(name: str, value: Any) -> float:
    if not isinstance(value, (float, Real)) or not 0 <= float(value) <= 1:
        raise UsageError(f"{name} must be a number from 0 to 1, not {value!r}.")
    return float(value)


def generator(seed: Seed) -> np.random.Generator:
    if seed is None or isinstance(seed, np.random.Generator):
        return np.random.default_rng(seed)
    return np.random.default_rng(check_int("seed", seed, least=0))


def require_mapping(fields: Any) -> None:
    if not hasattr(fields, "items"):
        raise UsageError(
            f"Expected a Batch, or a mapping of names to arrays, not {type(fields).__name__}."
        )


def named(fields: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The entries of a mapping or a Batch. Those of a nested mapping are named `outer.inner`."""
    require_mapping(fields)
    for key, value in fields.items():
        if not prefix and not isinstance(key, str):
            raise UsageError(f"A field's name must be text, not {key!r}.")
        if hasattr(value, "items") and not hasattr(value, "__array__"):  # a pandas Series has both
            yield from named(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def as_array(name: str, value: Any) -> np.ndarray:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise UsageError(
            f"{name!r} has rows of different shapes. Pad them; pad_teams does so for teammates."
        ) from error
    except (TypeError, RuntimeError) as error:  # a tensor on a GPU, or one with a gradient
        raise UsageError(f"{name!r} cannot be read as a NumPy array: {error}") from error
    if array.dtype.kind not in NUMBERS + TEXT:
        raise UsageError(
            f"{name!r} has the type {array.dtype}. Convert it to NumPy's numbers, booleans or text."
        )
    return array


def converted(name: str, array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """`array` as `dtype`. A float may be rounded to another float; any other change is refused."""
    have, want = array.dtype.kind, dtype.kind
    if have != want and (have in TEXT or want in TEXT or have == "c"):
        raise UsageError(f"{name!r} holds {dtype}, and was given {array.dtype}. Convert it.")
    with np.errstate(all="ignore"):
        result = array.astype(dtype)
        if have in "fc" and want in "fc":
            changed = np.isinf(result) & np.isfinite(array)
        else:
            # Each comparison alone misses something: a wrapped sign, or digits past a float's.
            back = result.real if want == "c" else result
            changed = (result != array) | (back.astype(array.dtype) != array)
    if changed.any():
        raise UsageError(
            f"{name!r} holds {dtype}, which cannot keep the value {array[changed][0].item()!r}. "
            "Convert the value, or use a wider type for the field."
        )
    return result


def same_fields(expected: Collection[str], given: Collection[str]) -> None:
    for name in expected:
        if name not in given:
            raise UsageError(f"The field {name!r} is missing. Give all of {list(expected)}.")
    for name in given:
        if name not in expected:
            raise UsageError(f"The field {name!r} is new. Give only {list(expected)}.")


def same_shape(name: str, expected: tuple[int, ...], given: tuple[int, ...]) -> None:
    if given != expected:
        raise UsageError(
            f"A row of {name!r} has the shape {given}, where earlier rows have {expected}. "
            "Keep the shape, with rows on axis 0."
        )


def same_layout(name: str, earlier: np.ndarray, given: np.ndarray) -> None:
    """Raise unless the rows of the two arrays can be concatenated."""
    same_shape(name, earlier.shape[1:], given.shape[1:])
    if (earlier.dtype.kind in TEXT) != (given.dtype.kind in TEXT):
        raise UsageError(f"{name!r} mixes text and numbers. Use one or the other.")


def require_memory(what: object, size: int, advice: str) -> None:
    if size > (free := available_memory()):
        raise UsageError(
            f"{what} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            f"available. {advice}"
        )
