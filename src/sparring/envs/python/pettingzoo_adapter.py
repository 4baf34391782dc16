"""Making PettingZoo's games, each in its fastest form. It is an extra, so it is imported late."""

import importlib
import inspect
from collections.abc import Mapping
from typing import Any

from sparring.core.errors import UsageError
from sparring.envs.arguments import checked, parameters_of
from sparring.envs.python.contract import PythonEnv
from sparring.envs.python.gym_spaces import copied
from sparring.envs.python.pettingzoo_games import ParallelGame, TurnGame

NAMES = (
    "classic/chess-v6",
    "classic/connect_four-v3",
    "classic/go-v6",
    "classic/hanabi-v5",
    "classic/leduc_holdem-v4",
    "classic/rps-v2",
    "classic/texas_holdem-v4",
    "classic/texas_holdem_no_limit-v6",
    "classic/tictactoe-v3",
    "mpe/collect_treasure-v1",
    "mpe/simple-v3",
    "mpe/simple_adversary-v3",
    "mpe/simple_crypto-v3",
    "mpe/simple_formation-v2",
    "mpe/simple_line-v2",
    "mpe/simple_push-v3",
    "mpe/simple_reference-v3",
    "mpe/simple_speaker_listener-v4",
    "mpe/simple_spread-v4",
    "mpe/simple_tag-v4",
    "mpe/simple_world_comm-v3",
)

_BUILT_IN = ("pettingzoo.", "mpe2.")
_BOARDS = tuple(
    f"pettingzoo.classic.{name}." for name in ("chess", "connect_four", "go", "tictactoe")
)


def make(name: str, kwargs: Mapping[str, Any]) -> PythonEnv | None:
    """The game of this name, or None if PettingZoo has none."""
    import pettingzoo

    if not hasattr(pettingzoo, "make"):
        raise UsageError('This PettingZoo is too old. Run: pip install "pettingzoo[classic]>=1.28"')
    from pettingzoo.env_registry.exceptions import PettingZooRegistryError

    family = name.partition("/")[0]
    requirement = "mpe2>=1.2" if family == "mpe" else f"pettingzoo[{family}]>=1.28"
    try:
        if family == "mpe":
            importlib.import_module("mpe2")  # which registers its games
        try:
            entry = pettingzoo.spec("aec", name)
        except PettingZooRegistryError:
            return None
        arguments = _checked(entry, kwargs)
        made = entry.make(**arguments)
        if game := wrap(made):
            game.is_local = not _is_built_in(made)
        return game
    except ImportError as error:
        raise UsageError(
            f"pettingzoo:{name} needs {error.name or 'more packages'}. "
            f'Run: pip install "{requirement}"'
        ) from None


def wrap(made: Any) -> PythonEnv | None:
    """What a factory made, or None if it is not PettingZoo's."""
    import pettingzoo
    from pettingzoo.utils import conversions

    if type(made) is conversions.aec_to_parallel_wrapper:
        if _is_built_in(made):
            made = made.aec_env
        else:
            made.aec_env = _with_copies(made.aec_env)
    if isinstance(made, pettingzoo.ParallelEnv):
        return ParallelGame(made)
    if not isinstance(made, pettingzoo.AECEnv):
        return None
    bare = _unchecked(made)
    if type(bare) is conversions.parallel_to_aec_wrapper:
        return ParallelGame(bare.env)
    if not _is_built_in(made):
        return TurnGame(made)
    if bare.metadata.get("is_parallelizable"):
        return ParallelGame(conversions.aec_to_parallel_wrapper(bare))
    game = TurnGame(bare, is_built_in=True)
    # Not under a wrapper, which may hide part of the board or change the rewards.
    if type(bare).__module__.startswith(_BOARDS):
        game.spec = game.spec.model_copy(update={"perfect_information": True, "stakes_vary": False})
    return game


def _is_built_in(env: Any) -> bool:
    return type(env.unwrapped).__module__.startswith(_BUILT_IN)


def _with_copies(env: Any) -> Any:
    """The parallel form gathers every agent's observation before it returns any."""
    from pettingzoo.utils import wrappers

    class Copying(wrappers.BaseWrapper):
        def observe(self, agent: Any) -> Any:
            return copied(super().observe(agent))

    return Copying(env)


def _unchecked(env: Any) -> Any:
    """Without the outer wrappers that only catch illegal calls, which Sparring never makes."""
    from pettingzoo.utils import wrappers

    checks = (
        wrappers.AssertOutOfBoundsWrapper,
        wrappers.OrderEnforcingWrapper,
        wrappers.TerminateIllegalWrapper,
    )
    while type(env) in checks:
        env = env.env
    return env


def _checked(entry: Any, kwargs: Mapping[str, Any]) -> Mapping[str, Any]:
    """A built-in game's `env` takes any name, and passes it to the class beside it."""
    if not kwargs:
        return kwargs
    creator = entry.entry_point
    if isinstance(creator, str):
        creator = getattr(importlib.import_module(creator.partition(":")[0]), "raw_env", None)
    else:
        creator = inspect.getclosurevars(creator).nonlocals.get("raw_env", creator)
    return checked(f"pettingzoo:{entry.id}", kwargs, parameters_of(creator)) if creator else kwargs
