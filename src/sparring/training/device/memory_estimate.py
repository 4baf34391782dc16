"""Refusing a config that cannot fit, before anything is allocated."""

from typing import Any

from jax.sharding import Mesh

from sparring.config.memory_needs import needs
from sparring.config.schema import RunConfig
from sparring.core.errors import UsageError
from sparring.core.memory import available_memory
from sparring.rollout.vector_env import Game
from sparring.training.device.placement import ENVS, MEMBERS


def require_memory(config: RunConfig, env: Game, mesh: Mesh, members: int) -> None:
    """Each machine holds its share of the devices' arrays, and all of the host's."""
    device, own = mesh.local_devices[0], len(mesh.local_devices) / mesh.size
    on_cpu = device.platform == "cpu"
    parts = needs(
        config, env, members, mesh.shape[MEMBERS] if on_cpu else members, mesh.shape[ENVS]
    )
    on_host = {keys: need.host + on_cpu * own * need.devices for keys, need in parts.items()}
    _require(on_host, available_memory(), "memory")
    _require_on(device, {keys: need.devices / mesh.size for keys, need in parts.items()})


def require_room(compiled: Any, mesh: Mesh) -> None:
    """XLA's own count, where the estimate may have been too low for a game's working arrays.

    If one device fails to allocate, the others wait for it, and then abort the process.
    """
    if use := compiled.memory_analysis():
        keys, device = "rollout.envs or rollout.length", mesh.local_devices[0]
        each = use.argument_size_in_bytes + use.temp_size_in_bytes
        if device.platform == "cpu":
            _require({keys: each * len(mesh.local_devices)}, available_memory(), "memory")
        _require_on(device, {keys: each})


def _require_on(device: Any, parts: dict[str, float]) -> None:
    """A CPU device has no limit of its own."""
    if limit := (device.memory_stats() or {}).get("bytes_limit"):
        _require(parts, limit, f"memory on each {device.platform.upper()}")


def _require(parts: dict[str, float], free: float, what: str) -> None:
    if (total := sum(parts.values())) > free:
        raise UsageError(
            f"This config needs about {total / 1e9:,.1f} GB of {what}, and {free / 1e9:,.1f} GB "
            f"is available. Lower {max(parts, key=parts.__getitem__)}."
        )
