"""One role of a named agent, ready to export."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparring.agents.policy import Policy
from sparring.agents.saved import SavedAgent
from sparring.config.reading import file_layer, read_value
from sparring.core.errors import UsageError
from sparring.core.forms import form_of
from sparring.core.spaces import Role
from sparring.envs.programs.command import names_program
from sparring.runs.agent_names import names_level, split_name
from sparring.runs.levels import read_level


class Exported(NamedTuple):
    policy: Policy
    role: Role
    metadata: dict[str, Any]

    @classmethod
    def of(cls, name: str, agent: SavedAgent, role: Role) -> "Exported":
        """`agent` was read from `name`, which also says which game and level it is for."""
        if agent.policy_spec.network.is_own:
            raise UsageError(
                f"{name} has its own network, which cannot be written in this format. "
                "Export it with jax.export, as docs/own-parts.md shows."
            )
        own = (array for key, array in agent.weights.items() if key.startswith(f"{role.name}/"))
        if not all(np.isfinite(array).all() for array in own):
            raise UsageError(f"{name} has weights that are not finite. Export an earlier snapshot.")
        folder, which = split_name(name)
        level: dict[str, Any] = {"level": None, "temperature": 1.0}
        if which and names_level(name):
            level = {"level": which, "temperature": read_level(folder, which)[1]["temperature"]}
        metadata = {"env": game_of(name), **level, **role_metadata(role)}
        return cls(agent.policy_spec.policies(agent.weights)[role.name], role, metadata)


def game_of(name: str) -> str | None:
    """The file will be shared, so this holds none of the author's paths."""
    folder = split_name(name)[0]
    if not folder.config.exists():  # a shipped run may lack it
        return None
    game = read_value(str, "env.id", file_layer(folder.config))
    if names_program(game):
        return "exec"
    return Path(game).name if ".py:" in game else game


def role_metadata(role: Role) -> dict[str, Any]:
    form = form_of(role.action).model_dump(mode="json", exclude_defaults=True)
    return {"role": role.name, "seats": role.seats, "action_form": form}
