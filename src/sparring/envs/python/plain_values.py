"""Checks and converts what the members of a plain game give, whatever runs the game."""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from sparring.core.forms import path_of
from sparring.core.spaces import ActionSpace, EnvSpec, ObservationField, has_channels_first
from sparring.core.text import excerpt
from sparring.envs.inference import roles_by_spaces

MOST_SEATS = 256
MOST_ACTIONS = 2**17
# Of an observation: its arrays, each one's axes, and the characters in the keys that lead to one.
MOST_ARRAYS, MOST_AXES, LONGEST_NAME = 1000, 8, 200
_MOST_CACHED = 512  # legal actions, since the cache keeps them as its keys

Layout = ObservationField | dict[str, "Layout"]  # nested as the game's observation is


class MemberError(Exception):
    """One member of a plain game broke its contract. Whoever runs the game adds the place."""

    def __init__(self, member: str, problem: str, fix: str) -> None:
        super().__init__(f"{problem}. {fix}")
        self.member, self.problem, self.fix = member, problem, fix


def seat_count(seats: Any) -> int:
    if not (_is_whole(seats) and 1 <= seats <= MOST_SEATS):
        raise MemberError(
            "seats",
            f"seats is {excerpt(seats)}",
            f"Set it to the number of players, from 1 to {MOST_SEATS}.",
        )
    return int(seats)


def action_space(actions: Any) -> ActionSpace:
    fix = f"Set it to the number of actions, from 1 to {MOST_ACTIONS:,}, or a list of their names."
    if _is_whole(actions) and 1 <= actions <= MOST_ACTIONS:
        return ActionSpace(branches=(int(actions),))
    is_list = isinstance(actions, list | tuple) and 1 <= len(actions) <= MOST_ACTIONS
    if not (is_list and all(isinstance(name, str) and name.strip() for name in actions)):
        raise MemberError("actions", f"actions is {excerpt(actions)}", fix)
    if len(set(actions)) < len(actions):
        twice = excerpt(Counter(actions).most_common(1)[0][0])
        raise MemberError("actions", f"actions has {twice} twice", "Give each its own name.")
    return ActionSpace(branches=(len(actions),), names=tuple(actions))


def declared_spec(layouts: Sequence[Layout], action: ActionSpace, is_perfect: Any) -> EnvSpec:
    """From each seat's layout. `is_perfect` is None if the game does not say."""
    if not (is_perfect is None or isinstance(is_perfect, bool)):
        name = "perfect_information"
        raise MemberError(name, f"{name} is {excerpt(is_perfect)}", "Set it to True or False.")
    spaces = [(tuple(_fields(layout)), action) for layout in layouts]
    facts: dict[str, Any] = {"kind": "cooperative"} if len(layouts) == 1 else {}
    if is_perfect is not None:
        facts["perfect_information"] = is_perfect
    return EnvSpec(
        roles=roles_by_spaces(seat_names(len(layouts)), spaces), truncates=False, **facts
    )


def seat_names(seats: int) -> list[str]:
    return [f"player_{seat}" for seat in range(seats)]


def layout_of(obs: Any) -> Layout:
    """The layout that this observation has, and every later one must have."""
    return _layout(obs, (), set())


def _layout(obs: Any, path: tuple[str, ...], taken: set[str]) -> Layout:
    if isinstance(obs, Mapping):
        if not obs or not all(isinstance(key, str) and key.isprintable() for key in obs):
            raise _bad_observation(path, obs, "Give a dict whose keys are names.")
        if len(".".join((*path, max(obs, key=len)))) > LONGEST_NAME:
            fix = f"The keys that lead to an array may have {LONGEST_NAME} characters in all."
            raise _bad_observation(path, obs, fix)
        return {key: _layout(obs[key], (*path, key), taken) for key in sorted(obs)}
    array, name = _numbers(obs, path), ".".join(("obs", *path))
    if not array.size:
        raise _bad_observation(path, obs, _SAME_SIZE)
    if array.ndim > MOST_AXES:
        raise _bad_observation(path, obs, f"An array may have up to {MOST_AXES} axes.")
    if name in taken:
        raise MemberError("observe", f"observe() has two arrays named {name}", "Rename a key.")
    taken.add(name)
    if len(taken) > MOST_ARRAYS:
        raise MemberError("observe", f"observe() has over {MOST_ARRAYS:,} arrays", "Join some.")
    # A list of whole numbers may hold a fraction later on, but an array's dtype was chosen.
    is_small = isinstance(obs, np.ndarray) and obs.dtype in (bool, np.uint8)
    field = ObservationField(
        name=name,
        shape=array.shape,
        dtype=array.dtype.name if is_small else "float32",
        channels_first=has_channels_first(array.shape),
    )
    return field if path_of(field) == path else field.model_copy(update={"path": path})


def observation(obs: Any, layout: Layout) -> Any:
    """A copy of `obs` in arrays, which the game's next move cannot change."""
    if isinstance(layout, dict):
        if not (type(obs) is dict or isinstance(obs, Mapping)) or obs.keys() != layout.keys():
            is_dict, wanted = isinstance(obs, Mapping), excerpt(list(layout), 400)
            found = f"the keys {excerpt(list(obs), 400)}" if is_dict else excerpt(obs)
            raise MemberError(
                "observe",
                f"observe() returned {found}, and earlier the keys {wanted}",
                "Give every key in every position, with zeros where there is nothing to show.",
            )
        return {key: observation(obs[key], part) for key, part in layout.items()}
    try:
        array = np.array(obs)
        is_fine = array.shape == layout.shape and array.dtype.kind in "biuf"
    except (ValueError, MemoryError):
        is_fine = False
    if is_fine and (layout.dtype == "float32" or np.can_cast(array.dtype, layout.dtype)):
        return array
    path = path_of(layout)
    array = _numbers(obs, path)
    if array.shape != layout.shape:
        change, fix = f"shape {array.shape}, and earlier {layout.shape}", _SAME_SIZE
    else:
        change, fix = f"dtype {array.dtype}, and earlier {layout.dtype}", "Keep to one dtype."
    raise MemberError("observe", f"{_entry(path)} has {change}", fix)


def mover(seat: Any, seats: int) -> int:
    if (type(seat) is int or _is_whole(seat)) and 0 <= seat < seats:
        return int(seat)
    raise MemberError(
        "to_move",
        f"to_move() returned {excerpt(seat)}",
        f"Return the number of a seat, from 0 to {seats - 1}. "
        "Play chance inside reset() and step().",
    )


def mask(legal: Any, actions: int) -> np.ndarray:
    """The legal actions as a read-only mask."""
    try:
        numbers = tuple(legal)
        return (_mask if len(numbers) <= _MOST_CACHED else _mask.__wrapped__)(actions, *numbers)
    except TypeError:
        fix = f"Return a list of action numbers, each from 0 to {actions - 1}."
        raise MemberError("legal", f"legal() returned {excerpt(legal)}", fix) from None


@functools.lru_cache(maxsize=1024, typed=True)
def _mask(actions: int, *legal: Any) -> np.ndarray:
    if not legal:
        raise MemberError(
            "legal",
            "legal() returned no action, though result() is still None",
            "End the game there, skip the seat, or add an action that passes.",
        )
    numbers = np.array(legal) if all(map(_is_number_type, set(map(type, legal)))) else None
    if numbers is None or min(legal) < 0 or max(legal) >= actions:
        raise TypeError
    allowed = np.zeros(actions, bool)
    allowed[numbers] = True
    allowed.flags.writeable = False
    return allowed


def returns(result: Any, seats: int) -> list[float]:
    """What `result()` gave at the end. With one seat, a bare number will do."""
    values = result.tolist() if isinstance(result, np.ndarray) else result
    if seats == 1 and isinstance(values, Real) and not isinstance(values, bool):
        values = [values]
    if isinstance(values, list | tuple) and len(values) == seats:
        try:
            if all(map(math.isfinite, values)):
                return list(map(float, values))
        except (TypeError, OverflowError):
            pass
    example = [1, *[-1] * min(seats - 1, 3)]
    raise MemberError(
        "result",
        f"result() returned {excerpt(result)}",
        f"Return None until the game ends, and then a list with a finite number for each of the "
        f"{seats} seats{f', such as {example} if seat 0 wins' * (1 < seats < 5)}.",
    )


_SAME_SIZE = "Give the same size in every position: pad with zeros, or count each kind of thing."


def _fields(layout: Layout) -> Iterator[ObservationField]:
    if isinstance(layout, dict):
        for part in layout.values():
            yield from _fields(part)
    else:
        yield layout


def _numbers(obs: Any, path: tuple[Any, ...]) -> np.ndarray:
    try:
        array = np.array(obs)
    except ValueError:
        fix = "Its parts differ in size. Join them in one flat list, or name them in a dict."
        raise _bad_observation(path, obs, fix) from None
    except MemoryError:  # among text, each number becomes as long as the longest text
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        fix = "Give only numbers, in a list or an array: 0 for None, and 0 or 1 for each label."
        raise _bad_observation(path, obs, fix)
    return array


def _bad_observation(path: tuple[Any, ...], obs: Any, fix: str) -> MemberError:
    return MemberError("observe", f"{_entry(path)} is {excerpt(obs)}", fix)


def _entry(path: tuple[Any, ...]) -> str:
    return "observe()" + "".join(f"[{key!r}]" for key in path)


def _is_whole(value: Any) -> bool:
    return _is_number_type(type(value))


def _is_number_type(kind: type) -> bool:
    return kind is int or (issubclass(kind, Integral) and kind is not bool)
