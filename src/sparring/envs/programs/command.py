"""The words of `exec:COMMAND`, and the files among them. No shell reads it."""

# Any word may be tried as a path, and pathlib would alter some and raise on others.
# ruff: noqa: PTH100, PTH110, PTH111, PTH113

import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path

from sparring.core.errors import UsageError

_PREFIX = "exec:"
_EXAMPLE = 'as in "exec:node adapter.mjs game.mjs"'


def names_program(id: object) -> bool:
    return isinstance(id, str) and id.startswith(_PREFIX)


def words_of(id: str) -> list[str]:
    reader = shlex.shlex(id.removeprefix(_PREFIX), posix=True)
    reader.whitespace_split, reader.commenters = True, ""
    reader.escape = ""  # a backslash is part of a path on Windows
    try:
        words = list(reader)
    except ValueError:
        raise UsageError(f"{id!r} opens a quote, and does not close it.") from None
    if not any(words[:1]) or re.search("[\0\ud800-\udfff]", id):
        raise UsageError(f"{id!r} names no program. Give a command, {_EXAMPLE}.")
    return [os.path.expanduser(word) for word in words]


def with_words(id: str, change: Callable[[str], str]) -> str:
    return _PREFIX + shlex.join(map(change, words_of(id)))


def absolute_command(id: str) -> str:
    """The same command from any working directory. Links stay, as for a virtualenv's Python."""
    return with_words(id, lambda word: os.path.abspath(word) if _is_path(word) else word)


def files_in(id: str) -> list[str]:
    return [word for word in words_of(id) if _is_path(word) and os.path.isfile(word)]


def short_name(id: str) -> str:
    """That of the last file in the command, which is most often the game."""
    return Path([words_of(id)[0], *files_in(id)][-1]).stem


def _is_path(word: str) -> bool:
    """A bare word, as in `npm run game`, is not one even if a folder has that name."""
    return any(mark in word for mark in (".", "/", os.sep)) and os.path.exists(word)
