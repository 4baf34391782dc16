"""What the adapters of Python libraries share."""

import difflib
import inspect
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from sparring.core.errors import GameError, UsageError
from sparring.core.spaces import EnvSpec
from sparring.core.text import excerpt
from sparring.core.user_code import where_defined
from sparring.envs.python.contract import PythonEnv, SeatView, Visibility
from sparring.envs.python.copies import Copier, deep_copy, is_plain_data

if TYPE_CHECKING:
    from sparring.envs.python.gym_spaces import SeatSpaces  # which loads Gymnasium

# The methods that a user's class may have in any library, and their arguments.
OPTIONAL = {"describe": ("seat",), "describe_action": ("action", "seat"), "copy": ()}


class LibraryGame(PythonEnv):
    """A game whose spec is only partly declared. `kind` is set in it only if it is known."""

    library: str
    env: Any = None  # the object that may have the OPTIONAL methods, itself or within wrappers
    names: Sequence[str]  # one a seat
    spaces: Sequence["SeatSpaces"] = ()  # one a seat, where the library has Gymnasium's
    _movers: Sequence[SeatView] = ()

    @property
    def is_inferred(self) -> bool:
        return self.spec.seats > 1

    @abstractmethod
    def observe(self, seat: int) -> Any:
        """What `seat` sees now, even out of turn; None if the game does not say."""

    def dtypes(self, seat: int) -> Mapping[str, Any]:
        return self.spaces[seat].dtypes if self.spaces else {}

    def views(self) -> Sequence[SeatView]:
        return self._movers

    def copy(self, rng: np.random.Generator) -> Self:
        ready = {id(part): part for part in (self.spec, self.spaces)}
        if (owner := self.optional("copy")) is not None:
            ready[id(owner)] = Copier(owner)(owner, rng)
        return deep_copy(self, rng, ready)

    def own_state(self, rng: np.random.Generator) -> Any:
        return self.copy(rng).env

    def can_copy(self) -> bool:
        """Judged without trying, as a copy might start a simulator or fill the memory."""
        return is_plain_data(self.env, self.optional("copy"))

    def render(self, seat: int) -> str | None:
        if self.optional("describe") is None:
            return self.library_text(seat)
        return self._text("describe", seat)

    def library_text(self, seat: int) -> str | None:
        """What `render` gives if the game has no `describe`."""
        return text_picture(self.env)

    def describe_moves(self, mover: int, actions: Sequence[int], seat: int) -> list[str | None]:
        first = _first_action(self.spaces[mover]) if self.spaces else 0
        return [self._text("describe_action", first + action, seat) for action in actions]

    def visibility(self) -> Visibility:
        has_view, has_moves = (
            self.optional(name) is not None for name in ("describe", "describe_action")
        )
        return Visibility(safe_render=has_view, describes_moves=has_moves)

    def optional(self, name: str) -> Any:
        """The outermost layer of the game that has this one of the OPTIONAL methods, or None."""
        for layer in layers(self.env):
            if hasattr(type(layer), name) and takes(getattr(layer, name), OPTIONAL[name]):
                return layer
        return None

    def _text(self, name: str, *arguments: int) -> str | None:
        owner = self.optional(name)
        text = getattr(owner, name)(*arguments)
        if isinstance(text, str) or (text is None and name == "describe_action"):
            return text
        raise GameError(
            f"{name}() returned {excerpt(text)}{where_defined(owner, name)}. "
            "Return the text as a str."
        )


def layers(env: Any) -> list[Any]:
    """A game's wrappers from the outermost in, and then the game."""
    found, core = [env], getattr(env, "unwrapped", env)
    while found[-1] is not core:
        own = getattr(found[-1], "__dict__", {})
        found.append(own.get("env", own.get("aec_env", core)))
    return found


def with_stated_information(spec: EnvSpec, env: Any) -> EnvSpec:
    stated = (getattr(layer, "perfect_information", None) for layer in layers(env))
    found = [fact for fact in stated if isinstance(fact, bool)]
    return spec.model_copy(update={"perfect_information": found[0]}) if found else spec


def takes(method: Callable[..., Any], arguments: Sequence[str]) -> bool:
    """Whether it can be called with so many arguments."""
    try:
        inspect.signature(method).bind(*arguments)
    except TypeError:
        return False
    except ValueError:  # a compiled method may have no signature
        pass
    return True


def scalar(reward: Any) -> Any:
    """Sums over a Box action often leave a reward in an array of one entry."""
    return reward.item() if isinstance(reward, np.ndarray) and reward.size == 1 else reward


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
    return str(action + _first_action(spaces))


def _first_action(spaces: "SeatSpaces") -> int:
    start: Any = getattr(spaces.action_space, "start", 0)
    return int(start) if np.ndim(start) == 0 else 0
