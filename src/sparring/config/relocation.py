"""Finding the files that a run names, after its project was copied or moved.

The config holds whole paths, and run.json says where each lay as seen from the run. A file that
lies there now is used; otherwise the whole path, as when the run alone was moved.
"""

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sparring.config.reading import Layer, file_layer
from sparring.config.reading.layers import Entry
from sparring.core.errors import UsageError
from sparring.core.paths import user_path
from sparring.runs.folder import RunFolder
from sparring.store.atomic import StrPath

_KEYS = ("env.id", "learner", "league.include", "eval.against")


def remember_files(folder: RunFolder, files: Iterable[str]) -> None:
    """Adds to those known: an older checkpoint may name a file by an earlier path."""
    known, places = folder.file_places(), {}
    for file in files:
        with contextlib.suppress(ValueError):  # on another drive
            places[file] = Path(os.path.relpath(file, folder.path.resolve())).as_posix()
    if known | places != known:
        folder.create(folder.seeds_asked_for(), known | places)


def config_layer(file: StrPath) -> Layer:
    """A config file's settings. If it is a run's, its files are named where they are now."""
    layer, folder = file_layer(file), RunFolder(user_path(file).parent)
    if not folder.is_marked:
        return layer
    named = _naming_files(layer)
    values = relocated(folder, [entry.value for entry in named])
    moved = {old.key: new for old, new in zip(named, values, strict=True) if new != old.value}
    return Layer(tuple(e._replace(value=moved.get(e.key, e.value)) for e in layer.entries))


def relocated(folder: RunFolder, tree: Any) -> Any:
    """Text, lists and dicts, with each of the run's files and `FILE.py:NAME` as it is now."""
    places, run = folder.file_places(), folder.path.resolve()

    def find(file: str) -> str:
        found = (run / places[file]).resolve() if file in places else _guess(Path(file), run)
        return str(found) if found and found.is_file() else file

    def visit(value: Any) -> Any:
        if isinstance(value, dict):
            return {visit(key): visit(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(visit, value))
        if isinstance(value, str):
            file, _, name = value.rpartition(":")
            if file.endswith(".py") and (file in places or Path(file).is_absolute()):
                return f"{find(file)}:{name}"
            if value in places:
                return find(value)
        return value

    return visit(tree)


def require_code(folder: RunFolder, layer: Layer, other_fix: str = "") -> None:
    """Refuse a `FILE.py:NAME` in the run's config whose file is nowhere to be found."""
    values = (entry.value for entry in _naming_files(layer))
    for name in (str(each) for one in values for each in (one if isinstance(one, list) else [one])):
        file = name.rpartition(":")[0]
        if file.endswith(".py") and Path(file).is_absolute() and not Path(file).is_file():
            place = (folder.path.resolve() / folder.file_places().get(file, file)).resolve()
            raise UsageError(
                f"There is no file {file}, which {folder.path} was trained with. Put it at "
                f"{place}, or correct its path in {folder.config}.{other_fix}"
            )


def _naming_files(layer: Layer) -> list[Entry]:
    return [entry for entry in layer.entries if any(map(entry.below, _KEYS))]


def _guess(file: Path, run: Path) -> Path | None:
    """For a run that recorded no places: the end of the file's path, in a folder above the run.

    While the file itself exists, only a project that is plainly a copy of its own is trusted.
    """
    is_lost = not file.is_file()
    for project in (run, *run.parents):
        if project.stat().st_mode & stat.S_ISVTX:  # a shared folder, where anyone may put code
            break
        for original in file.parents:
            if (found := project / file.relative_to(original)).is_file() and (
                is_lost or RunFolder(original / run.relative_to(project)).is_run
            ):
                return found
    return None
