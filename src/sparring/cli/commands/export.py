"""`export`."""

import os
from pathlib import Path
from typing import Any

from sparring.agents.weights import from_arrays
from sparring.cli.flags import read_role
from sparring.cli.output import print_lines
from sparring.config.reading import file_layer, read_value
from sparring.core.errors import UsageError
from sparring.core.extras import require_extra
from sparring.core.paths import user_path
from sparring.core.text import counted
from sparring.runs.agent_names import RANDOM, read_agent, split_name
from sparring.runs.levels import LEVELS, read_level
from sparring.store.atomic import write_atomic

_MOST_BYTES = 2**31 - 2**24  # a protobuf's limit, less room for the graph


def export(agent: str, onnx: str, role: str | None) -> None:
    require_extra("--onnx", "onnx", "onnx>=1.17")
    from sparring.export.model import onnx_bytes

    path = _target(onnx)
    if agent == RANDOM:
        raise UsageError("random has no network to export. Name a run's folder.")
    saved, about = read_agent(agent), _about(agent)
    chosen = read_role(saved.policy_spec.spec, role)
    own = (array for name, array in saved.weights.items() if name.startswith(f"{chosen.name}/"))
    if sum(array.nbytes for array in own) > _MOST_BYTES:
        raise UsageError(f"{agent} has more weights than the 2 GB that an ONNX file can hold.")
    policy = from_arrays(saved.policy_spec.template, saved.weights)[chosen.name]
    data = onnx_bytes(policy, chosen, about, noisy=about["level"] is not None)
    write_atomic(path, data)
    print_lines([f"Wrote {path}, {counted(len(data), 'byte')}."])


def _target(name: str) -> Path:
    path = user_path(name)
    if path.is_dir() or name.endswith(os.sep):
        raise UsageError(f"--onnx {name!r} names no file. Give one, such as agent.onnx.")
    if path.exists() and path.suffix.lower() != ".onnx":
        raise UsageError(f"{path} exists, and only a .onnx file is replaced. Choose another name.")
    return path


def _about(agent: str) -> dict[str, Any]:
    folder, which = split_name(agent)
    about: dict[str, Any] = {"env": None, "level": None, "temperature": 1.0}
    if folder.config.exists():  # a shipped run may lack it
        game = read_value(str, "env.id", file_layer(folder.config))
        about["env"] = Path(game).name if ".py:" in game else game  # the file goes to others
    if which in LEVELS:
        about |= {"level": which, "temperature": read_level(folder, which)[1]["temperature"]}
    return about
