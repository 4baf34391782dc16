"""`sparring.load`, which does not import the trainer."""

import os
from collections.abc import Callable

from sparring.core.errors import UsageError, require_types
from sparring.core.references import fresh_reference, is_reference
from sparring.players.agent import Agent
from sparring.runs.agent_names import read_agent
from sparring.store.atomic import StrPath


def load(
    name: StrPath, role: str | None = None, *, network: Callable[..., object] | str | None = None
) -> Agent:
    """Load a trained agent. This needs no game library, and imports no code that the run names.

    Args:
        name: `DIR` for a run's champion, `DIR@ID` for a snapshot, a level such as `DIR@easy`, or
            `DIR@mixture`, which keeps the snapshot that it draws for a game in its memory.
        role: The role to play, in a game that has several.
        network: The class of a run's [own network](own-parts.md#a-network), or `FILE.py:NAME`.
    """
    require_types(str | os.PathLike, "a run's folder", name=name)
    require_types(str | None, "a role's name", role=role)
    if not (network is None or callable(network) or is_reference(str(network))):
        raise UsageError(f"network must be a class or FILE.py:NAME, not {network!r:.80}.")
    saved = read_agent(name, mixtures=True)
    if network is not None:
        saved = saved.with_network(fresh_reference(network))
    return Agent(saved.policy_spec, saved.weights, role)
