"""Process 0's side: the hooks by which an ordinary run takes the followers along."""

import contextlib
import functools
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, cast

import jax
from jax.sharding import Mesh

from sparring.agents.weights import nest
from sparring.core.errors import SparringError, UsageError, command
from sparring.rollout.venue import Venue
from sparring.training.cluster import backend
from sparring.training.cluster.crew import Crew, summary
from sparring.training.cluster.meeting import gather_followers
from sparring.training.config import RunConfig
from sparring.training.engine import Engine
from sparring.training.interrupts import Interrupted
from sparring.training.placement import Devices, claim_cores

_crew: Crew | None = None  # global, as JAX's own distributed state is


@contextlib.contextmanager
def leading(crew: Crew) -> Iterator[None]:
    """The followers serve whatever is trained inside, and end as it does."""
    global _crew
    _crew = crew
    try:
        with _signals_abort(crew):
            gather_followers(crew)
            yield
    except Interrupted as stop:
        crew.tell("end", code=stop.exit_code, interrupted=True)
        raise
    except SparringError as error:
        crew.tell("end", code=error.exit_code, reason=str(error))
        raise
    except BaseException as error:
        crew.tell("end", code=SparringError.exit_code, reason=summary(error))
        raise
    else:
        crew.tell("end", code=0)
    finally:
        _crew = None


def claim_devices(devices: Devices) -> None:
    """`claim_cores`, on every machine. It must come before anything computes."""
    if _crew is None:
        claim_cores(devices)
    elif not jax.distributed.is_initialized():
        host = _crew.lines[1].own_host
        _crew.tell("start", leader_host=host, devices=devices)
        own = backend.start(_crew, host, devices)
        _require_alike({0: own, **_answers(_crew)}, devices)


def make_engine(config: RunConfig, venue: Venue, mesh: Mesh, members: int, folder: Path) -> Engine:
    if _crew is None:
        if mesh.is_multi_process:
            raise UsageError(
                "Sparring starts jax.distributed itself. Leave out your own call to it, and pass "
                "cluster=sparring.Cluster(...)."
            )
        return Engine(config, venue, mesh, members)
    _crew.folder = str(folder)
    _crew.tell(
        "build",
        config=config.model_dump_json(),
        spec=venue.spec.model_dump_json(),
        members=members,
        folder=_crew.folder,
    )
    engine = Engine(config, venue, mesh, members)
    _answers(_crew)
    return cast(Engine, _Mirrored(engine, _crew))


def followers_signals() -> list[int]:
    """A follower's Ctrl-C or SIGTERM asks for the same as the leader's."""
    return _crew.signals if _crew else []


class _Mirrored:
    """An engine whose calls the followers make too."""

    def __init__(self, engine: Engine, crew: Crew) -> None:
        self._engine, self._crew = engine, crew
        self.template = engine.template

    def compile(self, threads: Executor) -> list[Any]:
        self._crew.tell("compile")
        # Waiting for the slowest here keeps the first collective from timing out.
        return [*self._engine.compile(threads), threads.submit(_answers, self._crew)]

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return functools.partial(self._call, method)

    def _call(self, method: str, /, **arguments: Any) -> Any:
        groups = {name: value for name, value in arguments.items() if isinstance(value, dict)}
        plain = {name: value for name, value in arguments.items() if name not in groups}
        self._crew.tell(
            "call", plain | nest(groups), method=method, plain=list(plain), groups=list(groups)
        )
        with self._crew.in_step():
            return getattr(self._engine, method)(**arguments)


def _answers(crew: Crew) -> dict[int, dict[str, Any]]:
    """Every follower's reply to the last order."""
    replies = [crew.receive().details for _ in crew.lines]
    for reply in replies:
        if "fault" in reply:
            raise UsageError(
                f"Process {reply['process']} cannot take part. {reply['fault'].rstrip('.')}. "
                "Every machine needs the game's packages, and its files at the same paths. Once "
                f"that is mended, go on with `{command('resume', crew.folder or '')}` and the same "
                "flags."
            )
    return {reply["process"]: reply for reply in replies}


def _require_alike(machines: dict[int, dict[str, Any]], wanted: Devices) -> None:
    counts = {each["count"] for each in machines.values()}
    if len({each["platform"] for each in machines.values()}) > 1:
        mend = "Install the same build of JAX on all, or set JAX_PLATFORMS=cpu."
    elif len(counts) > 1 and (wanted == "auto" or wanted > min(counts)):
        mend = f"Use the same number on each: placement.devices={min(counts)}."
    else:
        return
    listed = ", ".join(
        f"process {process} has {each['count']} ({each['platform']})"
        for process, each in sorted(machines.items())
    )
    raise UsageError(f"The machines' devices differ: {listed}. {mend}")


@contextlib.contextmanager
def _signals_abort(crew: Crew) -> Iterator[None]:
    """Until training puts its own handlers over these, there is nothing to save."""

    def leave(number: int, frame: Any) -> None:
        crew.abort(f"Process 0 was stopped by {signal.Signals(number).name}.", 128 + number)

    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, leave))
        yield
