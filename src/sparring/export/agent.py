"""A named agent as an ONNX file."""

from pathlib import Path
from typing import Any

from sparring.agents.saved import SavedAgent
from sparring.agents.weights import from_arrays
from sparring.config.reading import file_layer, read_value
from sparring.core.errors import UsageError
from sparring.core.spaces import Role
from sparring.export.model import onnx_bytes
from sparring.runs.agent_names import split_name
from sparring.runs.levels import LEVELS, read_level

_MOST_BYTES = 2**31 - 2**24  # protobuf's limit, minus room for the graph


def agent_onnx(name: str, agent: SavedAgent, role: Role) -> bytes:
    """`agent` was read from `name`, which also says which game and level it is for."""
    own = (array for key, array in agent.weights.items() if key.startswith(f"{role.name}/"))
    if sum(array.nbytes for array in own) > _MOST_BYTES:
        raise UsageError(f"{name} has more weights than the 2 GB that an ONNX file can hold.")
    policy = from_arrays(agent.policy_spec.template, agent.weights)[role.name]
    metadata = _metadata(name)
    return onnx_bytes(policy, role, metadata, noisy=metadata["level"] is not None)


def _metadata(name: str) -> dict[str, Any]:
    folder, which = split_name(name)
    metadata: dict[str, Any] = {"env": None, "level": None, "temperature": 1.0}
    if folder.config.exists():  # a shipped run may lack it
        game = read_value(str, "env.id", file_layer(folder.config))
        # The file will be shared, so it should not hold the author's paths.
        metadata["env"] = Path(game).name if ".py:" in game else game
    if which in LEVELS:
        metadata |= {"level": which, "temperature": read_level(folder, which)[1]["temperature"]}
    return metadata
