"""The side of every process but 0: do as the leader does, until it says to end."""

import contextlib
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from sparring.agents.weights import Arrays, unnest
from sparring.core.errors import SparringError, TrainingError, UsageError
from sparring.envs.catalog import make_env
from sparring.training.cluster import backend
from sparring.training.cluster.crew import Crew, summary
from sparring.training.config import RunConfig
from sparring.training.engine import Engine, open_venue
from sparring.training.interrupts import Interrupted
from sparring.training.placement import make_mesh


class Follower:
    _engine: Engine

    def __init__(self, crew: Crew, factory: Callable[..., Any] | None) -> None:
        self._crew, self._factory = crew, factory
        self._venues = contextlib.ExitStack()

    def follow(self, signals: list[int]) -> None:
        """Returns if the leader succeeded, and otherwise raises what it did."""
        orders: dict[str, Callable[..., Any]] = {
            "start": lambda **details: backend.start(self._crew, **details),
            "build": self._build,
            "compile": self._compile,
        }
        with self._venues:
            while (message := self._crew.receive()).kind != "end":
                if signals:  # only the leader can write the checkpoint, and it needs us for that
                    self._crew.tell("signal", number=signals[0])
                if message.kind == "call":
                    self._call(message.arrays, **message.details)
                else:
                    self._answer(orders[message.kind], message.details)
        self._end(**message.details)

    def _answer(self, order: Callable[..., Any], details: dict[str, Any]) -> None:
        try:
            reply = order(**details) or {}
        except SparringError as error:
            reply = {"fault": str(error)}
        except Exception as error:
            traceback.print_exc()
            reply = {"fault": summary(error)}
        self._crew.tell("answer", process=self._crew.cluster.process_id, **reply)

    def _build(self, config: str, spec: str, members: int, folder: str) -> None:
        self._crew.folder = folder
        run = RunConfig.model_validate_json(config)
        env = make_env(run.env, self._factory)
        if env.spec.model_dump_json() != spec:
            raise UsageError(f"Its {run.env.id} has other seats or spaces than that of process 0.")
        mesh = make_mesh(run.placement.devices, members, run.rollout.envs)
        self._engine = Engine(
            run, self._venues.enter_context(open_venue(run, env, mesh)), mesh, members
        )

    def _compile(self) -> None:
        with ThreadPoolExecutor() as threads:
            for future in self._engine.compile(threads):
                future.result()

    def _call(self, arrays: Arrays, method: str, plain: list[str], groups: list[str]) -> None:
        with self._crew.in_step():
            getattr(self._engine, method)(
                **{name: arrays[name] for name in plain},
                **{name: unnest(arrays, name) for name in groups},
            )

    def _end(self, code: int, reason: str = "", interrupted: bool = False) -> None:
        if interrupted:
            raise Interrupted(code - 128, Path(self._crew.folder or ""))
        if code:
            kind = UsageError if code == UsageError.exit_code else TrainingError
            raise kind(f"Process 0 stopped. {reason}")
