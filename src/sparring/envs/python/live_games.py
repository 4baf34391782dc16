"""A position from the user's own program, as a game that search can copy."""

import sys
from typing import Any

from sparring.envs.python.contract import PythonEnv
from sparring.envs.python.openspiel_adapter import OpenSpielGame
from sparring.envs.python.plain_adapter import PlainGame, is_plain


def live_game(state: Any) -> PythonEnv | None:
    """None unless it is an OpenSpiel state or a plain game. Step only copies of the result."""
    pyspiel = sys.modules.get("pyspiel")
    if pyspiel and isinstance(state, pyspiel.State):
        return OpenSpielGame.at(state)
    return PlainGame(state, is_live=True) if is_plain(state) else None
