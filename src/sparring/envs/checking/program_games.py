"""The checks of a plain game, on games that share one program as they do in training."""

from collections.abc import Iterator
from typing import Any

from sparring.envs.checking.plain_games import PlainGames
from sparring.envs.python.plain_adapter import PlainGame

_UNREPEATABLE = {
    "seed": (
        "Two games with the same seed and moves went differently, so no run can be repeated",
        "Draw all chance from a generator that reset() seeds, and keep no state outside the game.",
    ),
    "reset": (
        "reset() leaves something as the last game left it",
        "Set everything that step() changes in reset(), not in the constructor.",
    ),
    "shared": (
        "Games that run side by side disturb each other",
        "Keep each game's state and generator in its own object, not in a global or static one.",
    ),
}


class ProgramGames(PlainGames):
    def _try_copies(self, game: PlainGame) -> Iterator[None]:
        yield from ()

    def _why_unrepeatable(self, topic: str, game: Any) -> tuple[str, str, str]:
        return "", *_UNREPEATABLE[topic]
