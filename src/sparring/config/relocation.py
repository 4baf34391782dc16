"""The code and data files that a run's config names: storing their paths, and finding them again.

The config stores absolute paths, so a run resumes from any working directory. run.json also stores
each path relative to the run. The relative path is tried first, for a project that was copied or
moved as a whole, and then the absolute one, for a run that was moved alone.
"""

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jax

from sparring.agents.saved import SavedAgent
from sparring.config.reading import PART_KEYS, Layer, file_layer, read_value
from sparring.config.reading.layers import Entry
from sparring.config.schema import RunConfig
from sparring.core.errors import UsageError
from sparring.core.paths import user_path
from sparring.core.references import absolute_reference, fresh_reference, is_reference
from sparring.envs.catalog import canonical_id, names_code
from sparring.envs.programs.command import files_in, names_program, with_words, words_of
from sparring.runs.agent_names import names_bot
from sparring.runs.folder import RunFolder
from sparring.store.atomic import StrPath

_KEYS = ("env.id", "learner", "league.include", "eval.against", *PART_KEYS)


def with_absolute_paths(config: RunConfig) -> RunConfig:
    def agents(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(absolute_reference(name) if names_bot(name) else name for name in names)

    game, code = config.env.id, {"kind": config.learner.kind, **config.learner.references}
    is_python = names_code(game) and not names_program(game)
    changes: dict[str, dict[str, Any]] = {
        "env": {"id": absolute_reference(game) if is_python else canonical_id(game)},
        "learner": {name: absolute_reference(each) for name, each in code.items()},
        "network": {"kind": absolute_reference(config.network.kind)},
        "league": {
            "include": agents(config.league.include),
            "sampler": absolute_reference(config.league.sampler),
        },
        "eval": {"against": agents(config.eval.against)},
    }
    if files := dict(config.learner).get("replay_from"):
        changes["learner"]["replay_from"] = jax.tree.map(_absolute, files)
    return config.model_copy(
        update={key: getattr(config, key).model_copy(update=changes[key]) for key in changes}
    )


def files_named_in(config: RunConfig) -> list[str]:
    """The code and data files of a resolved config."""
    names = (config.env.id, *config.league.include, *config.eval.against)
    names += (config.network.kind, config.learner.kind, config.league.sampler)
    sources = (name.rpartition(":")[0] for name in (*names, *config.learner.references.values()))
    data = jax.tree.leaves(dict(config.learner).get("replay_from"))
    program = files_in(config.env.id) if names_program(config.env.id) else []
    return [*(source for source in sources if source.endswith(".py")), *data, *program]


def remember_files(folder: RunFolder, files: Iterable[str]) -> None:
    """Store their relative paths. Earlier ones are kept, as an older checkpoint may use them."""
    known, places = folder.file_places(), {}
    for file in files:
        with contextlib.suppress(ValueError):  # on another drive
            places[file] = Path(os.path.relpath(file, folder.path.resolve())).as_posix()
    if known | places != known:
        folder.create(folder.seeds_asked_for(), known | places)


def config_layer(file: StrPath) -> Layer:
    """A config file's settings. In a run's own config, paths are updated if the files moved."""
    layer, folder = file_layer(file), RunFolder(user_path(file).parent)
    if not folder.is_marked:
        return layer
    named = _naming_files(layer)
    values = relocated(folder, [entry.value for entry in named])
    moved = {old.key: new for old, new in zip(named, values, strict=True) if new != old.value}
    return Layer(tuple(e._replace(value=moved.get(e.key, e.value)) for e in layer.entries))


def relocated(folder: RunFolder, tree: Any) -> Any:
    """Nested text, lists and dicts, with the current path in each file name or `FILE.py:NAME`."""
    places, run = folder.file_places(), folder.path.resolve()

    def find(file: str) -> str:
        found = (run / places[file]).resolve() if file in places else _guess(Path(file), run)
        return str(found) if found and found.is_file() else file

    def find_word(word: str) -> str:
        found = os.path.normpath(run / places[word]) if word in places else word  # a link stays
        return found if Path(found).is_file() else word

    def visit(value: Any) -> Any:
        if names_program(value):
            return with_words(value, find_word)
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
    """Refuse a `FILE.py:NAME` or a command in the run's config whose file cannot be found."""
    values = (entry.value for entry in _naming_files(layer))
    for name in (str(each) for one in values for each in (one if isinstance(one, list) else [one])):
        for file in _missing_files(folder, name):
            place = (folder.path.resolve() / folder.file_places().get(file, file)).resolve()
            raise UsageError(
                f"There is no file {file}, which {folder.path} was trained with. Put it at "
                f"{place}, or correct its path in {folder.config}.{other_fix}"
            )


def network_of(folder: RunFolder) -> str:
    """The `network.kind` that a run's config names."""
    layer = config_layer(folder.config)
    require_code(folder, layer.section("network"))
    return fresh_reference(read_value(str, "network.kind", layer, default=""))


def with_network_of(folder: RunFolder, agent: SavedAgent) -> SavedAgent:
    """For commands, which import a run's own network from its config, as they do its game."""
    if not agent.policy_spec.network.is_own:
        return agent
    if not is_reference(reference := network_of(folder)):
        raise UsageError(
            f"{agent.path} has its own network, {agent.policy_spec.network.name}. Name its file in "
            f"{folder.config}, as network.kind."
        )
    return agent.with_network(reference)


def _missing_files(folder: RunFolder, name: str) -> list[str]:
    if names_program(name):
        files = [word for word in words_of(name) if word in folder.file_places()]
    else:
        files = [file for file in name.rpartition(":")[:1] if file.endswith(".py")]
    return [file for file in files if Path(file).is_absolute() and not Path(file).is_file()]


def _absolute(file: str) -> str:
    return str(user_path(file).resolve())


def _naming_files(layer: Layer) -> list[Entry]:
    return [entry for entry in layer.entries if any(map(entry.below, _KEYS))]


def _guess(file: Path, run: Path) -> Path | None:
    """For a run that stored no relative paths: look for the path's tail in folders above the run.

    If the original file still exists, a match counts only in a copy of the original project.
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
