"""What the adapters of Python libraries share."""

import copy
import difflib
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.core.errors import GameError, UsageError
from sparring.envs.python.contract import PythonEnv

if TYPE_CHECKING:
    from sparring.envs.python.gym_spaces import SeatSpaces  # which loads Gymnasium


class LibraryGame(PythonEnv):
    """A game whose spec is only partly declared. `kind` is set in it only if it is known."""

    library: str
    names: Sequence[str]  # one a seat
    spaces: Sequence["SeatSpaces"] = ()  # one a seat, where the library has Gymnasium's

    @property
    def is_inferred(self) -> bool:
        return self.spec.seats > 1

    @abstractmethod
    def observe(self, seat: int) -> Any:
        """What `seat` sees now, even out of turn; None if the game does not say."""

    def dtypes(self, seat: int) -> Mapping[str, Any]:
        return self.spaces[seat].dtypes if self.spaces else {}


def scalar(reward: Any) -> Any:
    """Sums over a Box action often leave a reward in an array of one entry."""
    return reward.item() if isinstance(reward, np.ndarray) and reward.size == 1 else reward


def copied(value: Any) -> Any:
    """A game may refill one array for every observation or mask that it gives."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, dict):
        return {key: copied(entry) for key, entry in value.items()}
    return value if value is None or isinstance(value, int | float) else copy.deepcopy(value)


def refuse_near_miss(prefix: str, name: str, known: Iterable[str], cutoff: float) -> None:
    """The library knows more names than its adapter lists, and so may have a better hint."""
    if nearest := difflib.get_close_matches(name, known, n=1, cutoff=cutoff):
        raise UsageError(
            f"There is no environment '{prefix}:{name}'. Did you mean {prefix}:{nearest[0]}?"
        )


def wrong_results(call: str, results: Any, wanted: str) -> GameError:
    """For a `reset` or `step` that follows another API, most often the old Gym's."""
    is_tuple = isinstance(results, tuple)
    found = f"{len(results)} values" if is_tuple else f"one {type(results).__name__}"
    return GameError(f"{call}() returned {found}. Return ({wanted}).")


def text_picture(env: Any) -> str | None:
    """The game's own text, if it was made to give some. Other modes would open a window."""
    if getattr(env, "render_mode", None) != "ansi":
        return None
    picture = env.render()
    return picture if isinstance(picture, str) else None


def label(spaces: "SeatSpaces", action: int) -> str:
    """Choice number `action` in the library's numbering."""
    start = getattr(spaces.action_space, "start", 0)
    return str(action + start if np.ndim(start) == 0 else action)
