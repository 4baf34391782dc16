"""The opponents that the page offers: the named agent, and its run's difficulty levels."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple

from sparring.core.errors import SparringError
from sparring.core.text import printable
from sparring.players import Player
from sparring.runs.agent_names import names_level, names_run, outdated_levels_warning, split_name
from sparring.runs.folder import RunFolder
from sparring.runs.levels import stored_levels


class Opponent(NamedTuple):
    player: Player
    warning: str | None = None  # shown while it plays


class Opponents:
    """Levels can be made while the server runs, so they are read again when their file changes."""

    def __init__(
        self,
        name: str,
        player: Player,
        read_player: Callable[[str], Player],
        searching: Player | None = None,
    ) -> None:
        """`searching` is the same agent with search, which is then the one that starts."""
        self._read_player = read_player
        self._run = run = split_name(name)[0] if names_run(name) else None
        warning = outdated_levels_warning(run) if run and names_level(name) else None
        self._named = {printable(name): Opponent(player, warning)}
        if searching:
            self._named = {printable(name): Opponent(searching), "without search": Opponent(player)}
        self._levels: dict[str, Opponent] = {}
        self._levels_written: int | None = None

    def available(self) -> dict[str, Opponent]:
        """By the name that the page shows. The agent that the user named comes first."""
        if self._run is None:
            return self._named
        try:
            written = self._run.levels.stat().st_mtime_ns
        except OSError:
            return self._named
        if written != self._levels_written:
            self._levels, self._levels_written = self._read_levels(self._run), written
        return self._named | self._levels

    def _read_levels(self, run: RunFolder) -> dict[str, Opponent]:
        levels = {}
        with contextlib.suppress(SparringError):  # a damaged file should not end the game
            warning = outdated_levels_warning(run)
            for level in stored_levels(run):
                player = self._read_player(f"{run.path}@{level}")
                levels[f"{level} level"] = Opponent(player, warning)
        return levels
