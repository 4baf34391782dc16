"""Running a command in a cluster: join the other processes, then lead or follow."""

import contextlib
from collections.abc import Callable
from typing import TypeVar

import jax

from sparring.config.placement import Devices, devices_wanted
from sparring.config.resolve import Factory
from sparring.core.errors import SparringError, UsageError
from sparring.training.device.placement import claim_cores
from sparring.training.distributed.cluster import Cluster
from sparring.training.distributed.follower import Follower
from sparring.training.distributed.group import Group
from sparring.training.distributed.leader import Leader
from sparring.training.distributed.own_code import OwnLayers
from sparring.training.interrupts import deferred_signals
from sparring.training.monitoring.events import Observer

Result = TypeVar("Result")


def run_in_cluster(
    cluster: Cluster | None,
    work: Callable[[Leader | None], Result],
    own_layers: OwnLayers,
    factory: Factory | None,
    observer: Observer,
) -> Result | None:
    """Process 0 does `work`. The others only compute on their devices, and return None."""
    if jax.distributed.is_initialized() and jax.process_count() > 1:
        raise UsageError(
            "Sparring starts jax.distributed itself. Leave out your own call to it, and pass "
            "cluster=sparring.Cluster(...)."
        )
    if cluster is None or cluster.processes == 1:
        return work(None)
    devices: Devices = "auto"
    # A follower may lack the files. The leader raises its error later, when it can tell the others.
    with contextlib.suppress(SparringError, OSError):
        devices = devices_wanted(own_layers())
    claim_cores(devices)
    observer.noted(
        f"This is process {cluster.process_id} of {cluster.processes}. Connecting to the others at "
        f"{cluster.coordinator}, for up to {cluster.wait_seconds:g} seconds."
    )
    group = Group()
    with group.joined(cluster, devices):
        if cluster.process_id == 0:
            leader = Leader(group)
            with leader.leading():
                return work(leader)
        with deferred_signals() as signals:
            Follower(group, own_layers, factory).follow(signals)
    observer.noted("Process 0 has finished, and the results are on its machine.")
    return None
