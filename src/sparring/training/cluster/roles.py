"""One command's life in a cluster: meet, lead or follow, and part."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

from sparring.core.errors import UsageError
from sparring.training.cluster import backend
from sparring.training.cluster.crew import Crew
from sparring.training.cluster.follower import Follower
from sparring.training.cluster.leader import leading
from sparring.training.cluster.meeting import find_leader
from sparring.training.cluster.spec import Cluster
from sparring.training.events import Observer
from sparring.training.interrupts import deferred_signals

Result = TypeVar("Result")


def take_part(
    cluster: Cluster | None,
    work: Callable[[], Result],
    factory: Callable[..., Any] | None,
    observer: Observer,
) -> Result | None:
    """Process 0 does `work`. The others lend it their devices, and return None."""
    if not isinstance(cluster, Cluster | None):
        raise UsageError(f"cluster must be a sparring.Cluster, not {cluster!r}.")
    if cluster is None or cluster.processes == 1:
        return work()
    backend.require_unstarted()
    crew = Crew(cluster)
    observer.noted(
        f"This is process {cluster.process_id} of {cluster.processes}. Meeting the others at "
        f"{cluster.coordinator}, for up to {cluster.wait_seconds:g} seconds."
    )
    with contextlib.ExitStack() as stack:
        stack.callback(crew.part)
        stack.callback(backend.stop, crew)
        if cluster.process_id == 0:
            with leading(crew):
                return work()
        find_leader(crew)
        Follower(crew, factory).follow(stack.enter_context(deferred_signals()))
    observer.noted("Process 0 has finished, and the results are on its machine.")
    return None
