"""How the processes find each other, and check that they belong together."""

import importlib.metadata
import socket
import time
from typing import Any

from sparring.core.errors import TrainingError, UsageError
from sparring.training.cluster.crew import Crew
from sparring.training.cluster.line import Line, LineError, encode

_HELLO_SECONDS = 5
_RETRY_SECONDS = 0.2


def gather_followers(crew: Crew) -> None:
    """Listens only until all are in, which frees the port for JAX's coordinator."""
    cluster = crew.cluster
    deadline = time.monotonic() + cluster.wait_seconds
    with _listen(*cluster.address) as listener:
        while len(crew.lines) < cluster.processes - 1:
            listener.settimeout(max(deadline - time.monotonic(), 1e-3))
            try:
                line = Line(listener.accept()[0])
            except TimeoutError:
                absent = (each for each in range(1, cluster.processes) if each not in crew.lines)
                raise TrainingError(
                    f"Process {next(absent)} did not arrive within {cluster.wait_seconds:g} "
                    f"seconds ({len(crew.lines) + 1} of {cluster.processes} did). Check that it "
                    f"was started, and that it can reach {listener.getsockname()[0]} on port "
                    f"{cluster.address[1]}."
                ) from None
            _admit(crew, line)


def find_leader(crew: Crew) -> None:
    cluster = crew.cluster
    deadline = time.monotonic() + cluster.wait_seconds
    while True:
        try:
            line = Line(socket.create_connection(cluster.address, _HELLO_SECONDS))
            break
        except OSError as error:
            if time.monotonic() >= deadline:
                raise TrainingError(
                    f"Process 0 did not answer at {cluster.coordinator} within "
                    f"{cluster.wait_seconds:g} seconds ({error.strerror or error}). Check that it "
                    "was started with the same coordinator, and that the port is open."
                ) from None
            time.sleep(_RETRY_SECONDS)
    crew.add(0, line)
    crew.tell("hello", process=cluster.process_id, processes=cluster.processes, has=_versions())


def _listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0])  # IPv4, if it has both
        return socket.create_server(address, family=family)
    except OSError as error:
        raise UsageError(
            f"Process 0 cannot listen on {host}, port {port}: {error.strerror or error}. The "
            "coordinator must name this machine and a free port, and only one process has id 0."
        ) from None


def _admit(crew: Crew, line: Line) -> None:
    try:
        kind, hello, _ = line.receive(_HELLO_SECONDS)
    except LineError:
        kind = "stray"  # such as a check that the port is open
    if kind != "hello":
        line.close(0)
    elif objection := _objection(crew, hello):
        line.send(encode("end", code=UsageError.exit_code, reason=objection))
        line.listen(lambda message: None, lambda fate: None)
        line.hang_up()
        line.close(_HELLO_SECONDS)
        raise UsageError(objection)
    else:
        crew.add(hello["process"], line)


def _objection(crew: Crew, hello: dict[str, Any]) -> str | None:
    process = hello["process"]
    if hello["has"] != _versions():
        return (
            f"Process {process} has {hello['has']}, and process 0 has {_versions()}. Install the "
            "same versions on every machine."
        )
    if hello["processes"] != crew.cluster.processes:
        return (
            f"Process {process} was told of {hello['processes']} processes, and process 0 of "
            f"{crew.cluster.processes}. Give all of them the same number."
        )
    if process in crew.lines:
        return f"Two processes have the id {process}. Give each its own."
    return None


def _versions() -> str:
    names = ("sparring", "jax", "jaxlib")
    return ", ".join(f"{name} {importlib.metadata.version(name)}" for name in names)
