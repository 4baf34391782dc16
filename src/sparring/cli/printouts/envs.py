"""The list of available games."""

from collections.abc import Sequence

from sparring.core.text import wrapped
from sparring.envs.catalog import Entry
from sparring.envs.registry import LIBRARIES


def game_lines(entries: Sequence[Entry], width: int) -> list[str]:
    lines = []
    for library in dict.fromkeys(entry.library for entry in entries):
        own = [entry for entry in entries if entry.library == library]
        needs = f"extra: {own[0].extra}" if own[0].extra else "no extra needed"
        install = LIBRARIES[library].install
        state = "installed" if own[0].installed else f"not installed; run: {install}"
        names = wrapped("  ".join(entry.name for entry in own), min(max(width, 20), 100) - 2)
        if LIBRARIES[library].has_more:
            names.append(f"and any other {library}:ID")
        lines += [f"{library} ({needs}), {state}", *(f"  {line}" for line in names), ""]
    return [
        *lines,
        "Your own game: an environment of any of these libraries, or a function that makes one",
        "  file.py:NAME  module:NAME  (try it with `sparring check-env`)",
        "  exec:COMMAND  (a program in any language)",
    ]
