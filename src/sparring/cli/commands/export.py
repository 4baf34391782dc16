"""`export`."""

import os
from pathlib import Path

from sparring.cli.flags import read_role
from sparring.cli.output import print_lines
from sparring.core.errors import UsageError
from sparring.core.extras import require_extra
from sparring.core.paths import user_path
from sparring.core.text import counted
from sparring.runs.agent_names import RANDOM, read_agent
from sparring.store.atomic import write_atomic


def export(agent: str, onnx: str, role: str | None) -> None:
    require_extra("--onnx", "onnx", "onnx>=1.17")
    from sparring.export.agent import agent_onnx

    path = _target(onnx)
    if agent == RANDOM:
        raise UsageError("random has no network to export. Name a run's folder.")
    saved = read_agent(agent)
    data = agent_onnx(agent, saved, read_role(saved.policy_spec.spec, role))
    write_atomic(path, data)
    print_lines([f"Wrote {path}, {counted(len(data), 'byte')}."])


def _target(name: str) -> Path:
    path = user_path(name)
    if path.is_dir() or name.endswith(os.sep):
        raise UsageError(f"--onnx {name!r} names no file. Give one, such as agent.onnx.")
    if path.exists() and path.suffix.lower() != ".onnx":
        raise UsageError(f"{path} exists, and only a .onnx file is replaced. Choose another name.")
    return path
