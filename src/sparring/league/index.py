"""The file that makes a folder a league: its roster and its settings."""

from pathlib import Path

from pydantic import BaseModel

from sparring.core.references import without_source
from sparring.core.settings import Count
from sparring.league.roster import Roster
from sparring.league.settings import SamplerSettings
from sparring.store.atomic import StrPath
from sparring.store.damage import reading
from sparring.store.formats import VERSIONS
from sparring.store.tensors import read_meta, read_tensors, read_version, write_tensors


class _Header(BaseModel, strict=True):
    read_only: bool
    revision: Count


def index_path(folder: StrPath) -> Path:
    return Path(folder) / "index.safetensors"


def write_index(folder: StrPath, roster: Roster, *, read_only: bool, revision: int = 0) -> None:
    """Publish `roster`. Write a new snapshot before this, and delete an evicted one after it.

    `read_only` marks a league that a training run owns. `revision` counts a shared league's
    changes, and so says which journal follows this index.
    """
    arrays, state = roster.state()
    # A run's settings have more fields than a reader of its league knows.
    settings = {name: getattr(roster.settings, name) for name in SamplerSettings.model_fields}
    meta = {"read_only": read_only, "revision": revision, "settings": settings, "roster": state}
    write_tensors(index_path(folder), "league", arrays, meta)


def read_index(folder: StrPath) -> tuple[Roster, bool]:
    """The roster, and whether the league is read-only."""
    with reading(index_path(folder)):
        arrays, meta = read_tensors(index_path(folder), "league")
        settings = SamplerSettings(**meta["settings"])
        settings = settings.model_copy(update={"sampler": without_source(settings.sampler)})
        return Roster.restore(settings, arrays, meta["roster"]), meta["read_only"]


def read_revision(folder: StrPath) -> int:
    return _read_header(folder).revision


def is_outdated(folder: StrPath) -> bool:
    return read_version(index_path(folder), "league") < VERSIONS["league"]


def is_read_only(folder: StrPath) -> bool:
    return index_path(folder).exists() and _read_header(folder).read_only


def _read_header(folder: StrPath) -> _Header:
    with reading(index_path(folder)):
        return _Header.model_validate(read_meta(index_path(folder), "league"))
