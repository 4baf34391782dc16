"""Starting JAX across the processes, which takes some of its private modules."""

import os
from typing import Any

import jax
from jax._src import distributed, xla_bridge
from jax._src.lib import _jax

from sparring.core.errors import UsageError
from sparring.training.cluster.crew import Crew
from sparring.training.cluster.line import SILENCE_SECONDS
from sparring.training.cluster.relay import relay_to
from sparring.training.placement import Devices, claim_cores


def require_unstarted() -> None:
    if xla_bridge.backends_are_initialized() or jax.distributed.is_initialized():
        raise UsageError(
            "JAX has already started in this process, so it cannot join others. Train with a "
            "cluster once a process, before anything computes; importing pgx does."
        )


def start(crew: Crew, leader_host: str, devices: Devices) -> dict[str, Any]:
    """Returns once all have called it, with a description of this machine's devices."""
    cluster = crew.cluster
    own_host = next(iter(crew.lines.values())).own_host
    host = f"[{leader_host}]" if ":" in leader_host else leader_host
    address = f"{host}:{cluster.address[1]}"
    claim_cores(devices)
    # JAX's own handler would swallow SIGTERM, which is our cue to write a checkpoint.
    jax.config.update("jax_enable_preemption_service", False)
    # JAX 0.12 pairs collectives by a fingerprint of their program, and hangs if those differ. They
    # do if it records its callers, or if one process loads it from the cache and another compiles.
    jax.config.update("jax_traceback_in_locations_limit", 0)
    jax.config.update("jax_enable_compilation_cache", False)
    # The lines show that the direct way works, and a proxy would make JAX hang.
    os.environ.setdefault("no_grpc_proxy", f"127.0.0.1,{leader_host}")
    jax.config.update("jax_check_proxy_envs", False)
    with crew.in_step():
        jax.distributed.initialize(
            relay_to(leader_host, cluster.address[1]) if cluster.process_id else address,
            cluster.processes,
            cluster.process_id,
            cluster_detection_method="deactivate",  # detection probes cloud metadata addresses
            coordinator_bind_address=address,
            heartbeat_timeout_seconds=10 * SILENCE_SECONDS,  # so that the lines notice first
        )
        _bind_collectives(own_host)
        return {"count": jax.local_device_count(), "platform": jax.default_backend()}


def stop(crew: Crew) -> None:
    """Returns once all have called it. After that, each may exit when it likes."""
    with crew.in_step():
        jax.distributed.shutdown()


def _bind_collectives(host: str) -> None:
    """By default gloo listens wherever the hostname points, which peers often cannot reach."""

    def make_client() -> Any:
        client = distributed.global_state.client
        assert client is not None
        return xla_bridge.make_cpu_client(_jax.make_gloo_tcp_collectives(client, hostname=host))

    if jax.config.values["jax_cpu_collectives_implementation"] == "gloo":
        xla_bridge.register_backend_factory("cpu", make_client, priority=0, fail_quietly=False)
