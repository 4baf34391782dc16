"""The processes of a cluster: joining them, messages between them, and the loss of one."""

import contextlib
import importlib.metadata
import math
import os
import signal
import socket
import traceback
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from sparring.config.placement import Devices
from sparring.core.errors import SparringError, UsageError, command
from sparring.store.tensors import Arrays, Meta, pack, unpack
from sparring.training.device.transfer import all_gather, broadcast
from sparring.training.distributed.cluster import Cluster
from sparring.training.distributed.last_message import LastMessage
from sparring.training.interrupts import handling_signals

HEARTBEAT_SECONDS = 20  # of silence, after which a process counts as lost

_LOST = "A process of this run has died or stopped answering."
# Followers wait in a collective while the leader evaluates, and XLA allows that only 30 minutes.
_NO_TIMEOUT = "--xla_cpu_collective_timeout_seconds=1000000"


class Message(NamedTuple):
    details: Meta
    arrays: Arrays


class Group:
    def __init__(self) -> None:
        self.folder: str | None = None  # the run's, on the leader's machine
        self._last_message = LastMessage()

    def exchange(
        self, details: Meta | None = None, arrays: Arrays | None = None
    ) -> dict[int, Message]:
        """Every process calls this, with a message or with none. All get all, by sender."""
        own = b"" if details is None else pack(arrays or {}, details)
        devices = [jax.local_devices(process)[0] for process in range(jax.process_count())]
        messages = {}
        with self.collectives():
            sizes = all_gather(np.array([len(own)], np.uint64).view(np.uint8), 8, devices)
            for sender, size in enumerate(sizes.view(np.uint64).ravel().tolist()):
                if size:
                    data = broadcast(own if sender == jax.process_index() else b"", size, devices)
                    received, meta = unpack(data)
                    messages[sender] = Message(meta, received)
        return messages

    @contextlib.contextmanager
    def collectives(self) -> Iterator[None]:
        """A failure inside ends the process, which JAX reports to the others.

        Raising would hang: the others are waiting in a collective, and a shutdown waits for them.
        """
        try:
            yield
        except Exception as error:
            try:
                if "gloo" not in str(error).lower():  # how the CPU's collectives report a loss
                    trace = "" if isinstance(error, SparringError) else traceback.format_exc()
                    cause = f"Process {jax.process_index()} failed with {summary(error)}"
                    self._last_message.set(f"{trace}Error: {cause} {self._advice()}\n")
                os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # or JAX's errors would bury it
                self._last_message.close()
            finally:
                os._exit(error.exit_code if isinstance(error, SparringError) else 1)

    def set_folder(self, folder: str | None) -> None:
        self.folder = folder
        self._explain_loss(f"{_LOST} {self._advice()}")

    @contextlib.contextmanager
    def joined(self, cluster: Cluster, devices: Devices) -> Iterator[None]:
        """Waits for all the processes, on entry and on exit."""
        with contextlib.ExitStack() as stack:
            stack.callback(self._last_message.close)
            stack.callback(self._last_message.set, "")
            # No Python handler can run while JAX waits, and there is nothing to save yet.
            with handling_signals(signal.SIG_DFL):
                self._explain_loss(
                    f"The {cluster.processes} processes did not connect at {cluster.coordinator} "
                    f"within {cluster.wait_seconds:g} seconds. Check that all were started, with "
                    "the same versions and --processes and each with its own id, and that the "
                    "coordinator is a free port on the machine of process 0 that all can reach."
                )
                _initialize(cluster)
                stack.callback(jax.distributed.shutdown)
                self._explain_loss(
                    "The processes connected, but their devices could not. Check that all have "
                    "the same build of JAX, and that on each machine `hostname -i` gives an "
                    "address that the others can reach."
                )
                machines = self.exchange(_describe_machine() | {"wanted": devices})
            self.set_folder(None)
            _require_alike([message.details for message in machines.values()])
            yield

    def _explain_loss(self, message: str) -> None:
        self._last_message.set(f"Error: {message}\n")

    def _advice(self) -> str:
        if self.folder is None:
            return "Training had not begun. Start the same commands again."
        return (
            "The last checkpoint is kept, on the machine of process 0. To resume, with or without "
            f"the other machines:\n  {command('resume', self.folder)}"
        )


def summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0].rstrip(".: ") + "."


def _require_free_port(cluster: Cluster) -> None:
    """JAX 0.10 crashes if its coordinator cannot listen."""
    try:
        found = socket.getaddrinfo(*cluster.address, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0])  # IPv4, if it has both
        socket.create_server(address, family=family).close()
    except OSError as error:
        raise UsageError(
            f"Cannot listen at {cluster.coordinator}: {error.strerror or error}. The coordinator "
            "must name the machine of process 0 and a free port, and only one process has id 0."
        ) from None


def _initialize(cluster: Cluster) -> None:
    if cluster.process_id == 0:
        _require_free_port(cluster)
    # JAX's own handler would swallow SIGTERM, on which we write a checkpoint.
    jax.config.update("jax_enable_preemption_service", False)
    # A proxy would make JAX hang.
    os.environ.setdefault("no_grpc_proxy", cluster.address[0])
    jax.config.update("jax_check_proxy_envs", False)
    os.environ["XLA_FLAGS"] = f"{_NO_TIMEOUT} {os.getenv('XLA_FLAGS', '')}"
    try:
        jax.distributed.initialize(
            cluster.coordinator,
            cluster.processes,
            cluster.process_id,
            cluster_detection_method="deactivate",  # detection probes cloud metadata addresses
            coordinator_bind_address=cluster.coordinator,  # by default, every interface
            initialization_timeout=math.ceil(cluster.wait_seconds),
            heartbeat_timeout_seconds=HEARTBEAT_SECONDS,
        )
    except jax.errors.JaxRuntimeError as error:
        raise UsageError(f"Cannot start at {cluster.coordinator}. {summary(error)}") from None
    except RuntimeError:
        raise UsageError(
            "JAX has already started in this process, so it cannot join others. Train with a "
            "cluster once a process, before anything computes; importing pgx does."
        ) from None
    # JAX 0.12 pairs collectives by a fingerprint of their program, and hangs if those differ. They
    # do if it records its callers, or if one process loads it from the cache and another compiles.
    jax.config.update("jax_traceback_in_locations_limit", 0)
    jax.config.update("jax_enable_compilation_cache", False)


def _describe_machine() -> dict[str, Any]:
    names = ("sparring", "jax", "jaxlib")
    return {
        "versions": ", ".join(f"{name} {importlib.metadata.version(name)}" for name in names),
        "devices": jax.local_device_count(),
    }


def _require_alike(machines: list[Meta]) -> None:
    leader = machines[0]
    for process, machine in enumerate(machines):
        if machine["versions"] != leader["versions"]:
            raise UsageError(
                f"Process {process} has {machine['versions']}, and process 0 has "
                f"{leader['versions']}. Install the same versions on every machine."
            )
    counts, wanted = [machine["devices"] for machine in machines], leader["wanted"]
    if len(set(counts)) > 1 and (wanted == "auto" or wanted > min(counts)):
        listed = ", ".join(f"process {process} has {count}" for process, count in enumerate(counts))
        raise UsageError(
            f"The machines' devices differ: {listed}. Use the same number on each: "
            f"placement.devices={min(counts)}."
        )
