"""A run's sample games, by which a later command notices that the game has changed.

They are replayed only if the code behind the game differs. That spares a compilation, and a false
alarm about a game that differs from one process to the next, as by the order of a set.
"""

import contextlib
import hashlib
import importlib.metadata
import json
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from sparring.core.errors import UsageError
from sparring.core.paths import user_path
from sparring.envs.catalog import canonical_id, names_code
from sparring.envs.config import EnvConfig
from sparring.envs.programs.command import names_program
from sparring.envs.python.contract import PythonGame
from sparring.envs.registry import LIBRARIES
from sparring.envs.sample_games import SampleGame, find_change, play_samples
from sparring.rollout.vector_env import Game
from sparring.runs.folder import RunFolder
from sparring.store.damage import reading
from sparring.store.tensors import read_meta, write_tensors

_NOT_THE_USERS = (str(Path(__file__).parents[1]), sysconfig.get_path("stdlib"))
_READ_BY_GAMES = (".py", ".json", ".yaml", ".yml", ".toml", ".csv", ".txt", ".npy", ".npz")
_MOST_BYTES = 2**20  # a larger file counts by its size
_STOCK_SAMPLES: dict[str | None, list[SampleGame]] = {}  # a sweep compiles them once


class _Record(BaseModel):
    code: str | None
    games: list[SampleGame]


def record_game(
    folders: Iterable[RunFolder], config: EnvConfig, game: Game, *, at_start: bool = False
) -> None:
    """In those that have no record yet.

    `at_start` leaves a library's own JAX game for later: it must be compiled, and nobody edits it.
    """
    is_stock = not (isinstance(game, PythonGame) or names_code(config.id))
    lacking = [folder for folder in folders if not folder.game.exists()]
    if not lacking or (is_stock and at_start):
        return
    code = _code_digest(config)
    games = _STOCK_SAMPLES.get(code) or play_samples(game)
    if is_stock:
        _STOCK_SAMPLES[code] = games
    for folder in lacking:
        write_tensors(folder.game, "game", {}, {"code": code, "games": games})


def require_same_game(folders: Iterable[RunFolder], config: EnvConfig, game: Game) -> None:
    """A run without a record passes."""
    code, passed = _code_digest(config), []
    for folder in folders:
        if not folder.game.exists():
            continue
        with reading(folder.game):
            record = _Record.model_validate(read_meta(folder.game, "game"))
        if (code and code == record.code) or not record.games or record in passed:
            continue
        if change := find_change(game, record.games):
            raise UsageError(
                f"{config.id} has changed since {folder.path} was trained: {change}. Undo the "
                "change, or train a new run from this one with --init-from. To `eval` or `play` "
                f"in the new game, name it with --env. If the change does not matter, delete "
                f"{folder.game}."
            )
        passed.append(record)


def _code_digest(config: EnvConfig) -> str | None:
    """The same in a copy of the project. None if its files are not known, as for a program."""
    name = canonical_id(config.id)
    if name.startswith("__main__:") or "<" in name or names_program(name):
        return None
    if names_code(name):
        source, _, function = name.removeprefix("gymnasium:").rpartition(":")
        files = set(_user_modules(source.partition(".")[0]))
        if source.endswith(".py"):
            files |= {
                each for each in user_path(source).parent.glob("*") if each.suffix in _READ_BY_GAMES
            }
        parts = [function, *sorted(set(map(_file_digest, files))), *_versions(LIBRARIES)]
    else:
        parts = [name, *_versions([name.partition(":")[0] if ":" in name else "pgx"])]
    return hashlib.sha256(json.dumps([parts, config.kwargs], sort_keys=True).encode()).hexdigest()


def _user_modules(package: str) -> Iterator[Path]:
    """The loaded files that are not an installed library's, and those of `package`."""
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and not name.startswith("__"):
            is_installed = file.startswith(_NOT_THE_USERS) or re.search(
                "(site|dist)-packages", file
            )
            if name.partition(".")[0] == package or not is_installed:
                yield Path(file)


def _file_digest(file: Path) -> str:
    with contextlib.suppress(OSError):
        if (size := file.stat().st_size) > _MOST_BYTES or not file.is_file():
            return f"{file.name} {size}"
        return hashlib.sha256(file.read_bytes()).hexdigest()
    return ""


def _versions(libraries: Iterable[str]) -> Iterator[str]:
    for library in libraries:
        for requirement in LIBRARIES[library].requirements.split():
            with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                yield importlib.metadata.version(re.split(r"[^\w-]", requirement)[0])
