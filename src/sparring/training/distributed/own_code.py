"""A follower imports only the code that its own command or its own disk names.

It takes the config from process 0, since only that machine may have the agents that the config
was derived from. But anyone who answers on the coordinator's port can pose as process 0.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax

from sparring.config.reading import Layer
from sparring.config.resolve import Factory, resolve
from sparring.core.errors import SparringError, UsageError
from sparring.envs.catalog import names_code

OwnLayers = Callable[[], Sequence[Layer]]  # reads this process's command, or its copy of the run


def require_own_code(
    received: dict[str, Any], own_layers: OwnLayers, factory: Factory | None
) -> None:
    """`received` is a config as plain data, since validating one may already import."""
    foreign, cause = _code_in(received, factory), ""
    if foreign:
        try:
            own = resolve(own_layers(), factory, resuming=True).config
            foreign -= _code_in(own.model_dump(mode="json"), factory)
        except SparringError as error:
            cause = f" ({str(error).rstrip('.')})"
    if foreign:
        raise UsageError(
            f"The config of process 0 names {min(foreign)!r}, and its own does not{cause}. A "
            "process never imports code named over the network. To resume, copy the run's "
            "config.yaml to this machine, into a folder of the name that the command gives."
        )


def _code_in(config: dict[str, Any], factory: Factory | None) -> set[str]:
    """All that could name code: any SOURCE:NAME, under any key, and any text for the game."""
    env = dict(config["env"])
    game, arguments = str(env.pop("id")), env.pop("kwargs", {})
    names = {text for text in _texts(config | {"env": env}) if ":" in text} | _texts(arguments)
    return names | {game} if factory is None and names_code(game) else names


def _texts(data: Any) -> set[str]:
    return {leaf for leaf in jax.tree.leaves(data) if isinstance(leaf, str)}
