"""`export`."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path

import jax

from sparring.agents.saved import SavedAgent
from sparring.cli.agents import find_game
from sparring.cli.flags import read_role
from sparring.cli.output import note, print_lines
from sparring.core.errors import UsageError, command
from sparring.core.extras import require_extra
from sparring.core.paths import user_path
from sparring.core.text import counted
from sparring.evaluation.expert import SIMULATIONS
from sparring.export.agent import Exported, game_of
from sparring.export.layouts import LAYOUTS
from sparring.export.page import board_of, page
from sparring.export.source import MARK, Source
from sparring.export.vectors import vectors
from sparring.players.agent import Agent
from sparring.runs.agent_names import RANDOM, names_expert, read_agent, require_fit, split_name
from sparring.runs.levels import LEVELS
from sparring.store.atomic import write_atomic

_EXAMPLES = {
    "onnx": "agent.onnx",
    "js": "agent.mjs",
    "csharp": "Agent.cs",
    "c": "agent.h",
    "html": "play.html",
    "vectors": "vectors.json",
}
_MOST_IN_SOURCE = 10**7  # weights; compilers take gigabytes of memory for more
_MOST_IN_ONNX = (2**31 - 2**26) // 4  # protobuf's limit, minus room for the graph


def export(
    name: str, files: Mapping[str, str | None], role: str | None = None, layout: str | None = None
) -> None:
    """`files` is by flag. Nothing is written until every file has been made."""
    paths = {flag: _target(flag, file) for flag, file in files.items() if file is not None}
    _check_flags(paths, layout)
    if name == RANDOM:
        raise UsageError("random has no network to export. Name a run's folder.")
    saved = read_agent(name)
    spec = saved.policy_spec.spec
    board = board_of(game_of(name), spec.roles) if "html" in paths else None
    agent = Exported.of(name, saved, read_role(spec, role))
    _check_size(name, agent, paths)
    source = functools.cache(lambda: Source(*agent))

    def contents(flag: str, path: Path) -> str | bytes:
        if flag == "onnx":
            return _onnx(agent, layout or "sparring")
        if flag == "vectors":
            return _vectors(name, saved, agent)
        if flag == "html" and board:
            return page(board, _levels(name) or {"agent": source()})
        if flag == "js":
            return source().javascript()
        return source().c(path.stem) if flag == "c" else source().c_sharp(path.stem)

    made = {path: contents(flag, path) for flag, path in paths.items()}
    for path, text in made.items():
        write_atomic(path, data := text.encode() if isinstance(text, str) else text)
        print_lines([f"Wrote {path}, {counted(len(data), 'byte')}."])
    folder, which = split_name(name)
    if names_expert(name):
        note(
            f"Warning: {name} searches {SIMULATIONS} simulations a move, and an export holds no "
            "search: only the probabilities and the value that guide one. Played as it is, it is "
            "no stronger than the hard level, and often much weaker. To ship the strongest bot "
            f"without search, export {folder.path}@hard."
        )
    if board and which is None and not folder.levels.exists():
        print_lines([f"For a page with three levels, first run: {command('levels', folder.path)}"])


def _onnx(agent: Exported, layout: str) -> bytes:
    from sparring.export.onnx_file import onnx_bytes  # needs the extra

    is_level = agent.metadata["level"] is not None
    return onnx_bytes(LAYOUTS[layout](agent.policy, agent.role, is_level), agent.metadata)


def _vectors(name: str, saved: SavedAgent, agent: Exported) -> str:
    game = find_game([name], None).runtime.game
    require_fit(saved, game.spec, name)
    player = Agent(saved.policy_spec, saved.weights, agent.role.name)
    return vectors(game, player, agent.role, agent.metadata, agent.policy.value is not None)


def _levels(name: str) -> dict[str, Source]:
    """Those of a whole run, if it has any."""
    folder, which = split_name(name)
    sources = {}
    for level in LEVELS if which is None and folder.levels.exists() else ():
        saved = read_agent(each := f"{folder.path}@{level}")
        sources[level] = Source(*Exported.of(each, saved, saved.policy_spec.spec.roles[0]))
    return sources


def _check_flags(paths: Mapping[str, Path], layout: str | None) -> None:
    if not paths:
        choices = ", ".join(f"--{flag} {file}" for flag, file in _EXAMPLES.items())
        raise UsageError(f"Name a file to write, with one or more of: {choices}.")
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise UsageError("Two flags name the same file. Give each its own.")
    if layout is not None and layout not in LAYOUTS:
        raise UsageError(f"There is no --layout {layout!r}. Choose from {', '.join(LAYOUTS)}.")
    if layout is not None and "onnx" not in paths:
        raise UsageError("--layout is only for ONNX. Add --onnx agent.onnx, or leave it out.")
    if "onnx" in paths:
        require_extra("--onnx", "onnx", "onnx>=1.17")


def _check_size(name: str, agent: Exported, paths: Mapping[str, Path]) -> None:
    weights = sum(leaf.size for leaf in jax.tree.leaves(agent.policy))
    if weights > _MOST_IN_ONNX:
        raise UsageError(f"{name} has more weights than the 2 GB that an ONNX file can hold.")
    if weights > _MOST_IN_SOURCE and paths.keys() - {"onnx", "vectors"}:
        raise UsageError(
            f"{name} has {weights:,} weights, and a source file holds up to {_MOST_IN_SOURCE:,}. "
            "Export it with --onnx."
        )


def _target(flag: str, name: str) -> Path:
    path = user_path(name)
    if path.is_dir() or name.endswith(os.sep):
        raise UsageError(f"--{flag} {name!r} names no file. Give one, such as {_EXAMPLES[flag]}.")
    if path.exists() and flag == "onnx" and path.suffix.lower() != ".onnx":
        raise UsageError(f"{path} exists, and only a .onnx file is replaced. Choose another name.")
    if path.exists() and flag != "onnx" and not _is_replaceable(path):
        raise UsageError(
            f"{path} exists, and only an earlier export is replaced. Choose another name."
        )
    return path


def _is_replaceable(path: Path) -> bool:
    """The user's own source may be in the same folder, and have the same suffix."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(100)
    return not start or MARK.encode() in start
