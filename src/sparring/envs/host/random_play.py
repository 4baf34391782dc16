"""Playing a Python game at random, without waiting for ever on one that hangs."""

import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sparring.core.forms import library_actions, rows_of
from sparring.core.spaces import ActionSpace, EnvSpec
from sparring.envs.foreign import interrupt, where
from sparring.envs.host.contract import Moment


class HungError(Exception):
    """The game did not answer in time. The text says where it was."""


def random_move(space: ActionSpace, legal: Any, rng: np.random.Generator) -> Any:
    """A legal action in the library's form."""
    allowed = np.ones(space.choices, bool) if legal is None else np.reshape(legal, space.choices)
    choices, start = [], 0
    for size in space.branches:
        options = np.flatnonzero(allowed[start : start + size])
        choices.append(int(options[rng.integers(len(options))]))
        start += size
    if len(choices) == 1 and not (space.bounds or space.form):
        return choices[0]
    vector = [rng.uniform(*bounds) if bounds else rng.normal() for bounds in space.bounds]
    return rows_of(library_actions(space, np.array([choices], int), np.array([vector], float)))[0]


def random_moves(
    spec: EnvSpec, moment: Moment, rngs: Sequence[np.random.Generator]
) -> dict[int, Any]:
    """One for each seat that is to move, from that seat's generator."""
    return {
        seat: random_move(spec.role_of(seat).action, legal, rngs[seat])
        for seat, _, legal in moment.views
    }


def score_of(moment: Moment, seats: int) -> np.ndarray:
    """What each seat was paid in the first signal. NaN raises."""
    if moment.reward is None:
        return np.zeros(seats)
    return np.asarray_chkfinite(moment.reward, float).reshape(seats, -1)[:, 0]


def watched(steps: Iterator[None], timeout: float) -> None:
    """Run `steps` to its end, and raise what it raises, or HungError if one takes too long."""
    done = 0
    errors: list[BaseException] = []

    def run() -> None:
        nonlocal done
        try:
            for _ in steps:
                done += 1
        except SystemExit as error:
            errors.append(RuntimeError(f"it called exit({error.code!r})"))
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        before = -1
        while thread.is_alive():
            if done == before:
                frame = sys._current_frames().get(thread.ident or 0)
                raise HungError(where(traceback.extract_stack(frame)) if frame else "")
            before = done
            thread.join(timeout)
    finally:
        interrupt(thread)
    if errors:
        raise errors[0]
