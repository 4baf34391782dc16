"""`sparring.load`, which does not import the trainer."""

import os

from sparring.core.errors import require_types
from sparring.players.agent import Agent
from sparring.runs.agent_names import read_agent
from sparring.store.atomic import StrPath


def load(name: StrPath, role: str | None = None) -> Agent:
    """Load a trained agent. This needs no game library, and imports no code that the run names.

    Args:
        name: `DIR` for a run's champion, `DIR@ID` for a snapshot, or a level such as `DIR@easy`.
        role: The role to play, in a game that has several.
    """
    require_types(str | os.PathLike, "a run's folder", name=name)
    require_types(str | None, "a role's name", role=role)
    saved = read_agent(name)
    return Agent(saved.policy_spec, saved.weights, role)
