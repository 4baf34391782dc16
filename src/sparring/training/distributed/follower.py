"""The side of every process but 0: repeat the leader's calls, until it says to end."""

import contextlib
import json
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from sparring.agents.weights import Arrays, unnest
from sparring.config.resolve import Factory
from sparring.config.schema import schema_for
from sparring.core.errors import SparringError, TrainingError, UsageError
from sparring.envs.catalog import make_env
from sparring.training.device.engine import Engine, open_runtime
from sparring.training.device.placement import make_mesh
from sparring.training.distributed.group import Group, summary
from sparring.training.distributed.own_code import OwnLayers, require_own_code
from sparring.training.interrupts import Interrupted


class Follower:
    _engine: Engine

    def __init__(self, group: Group, own_layers: OwnLayers, factory: Factory | None) -> None:
        self._group, self._own_layers, self._factory = group, own_layers, factory
        self._runtimes = contextlib.ExitStack()

    def follow(self, signals: list[int]) -> None:
        """Returns if the leader succeeded, and otherwise raises what it did."""
        setup_steps: dict[str, Callable[..., None]] = {
            "build": self._build,
            "compile": self._compile,
        }
        reply: dict[str, Any] = {}
        with self._runtimes:
            while True:
                if signals:  # only the leader can write the checkpoint, and it needs us for that
                    reply["signal"] = signals[0]
                messages = self._group.exchange(reply or None)
                request, arrays = messages[0]
                reply = {}
                if request["request"] == "end":
                    break
                if any("error" in each.details for each in messages.values()):
                    continue  # the leader has the error too, and drops its request
                if request["request"] == "call":
                    self._call(arrays, **request["with"])
                else:
                    reply = _attempt(setup_steps[request["request"]], request["with"])
        self._end(**request["with"])

    def _build(self, config: str, spec: str, members: int, folder: str) -> None:
        self._group.set_folder(folder)
        received = json.loads(config)
        require_own_code(received, self._own_layers, self._factory)
        run = schema_for(received["learner"]["kind"]).model_validate_json(config)
        env = make_env(run.env, self._factory)
        if env.spec.model_dump_json() != spec:
            raise UsageError(f"Its {run.env.id} has other seats or spaces than that of process 0.")
        mesh = make_mesh(run.placement.devices, members, run.rollout.envs)
        self._engine = Engine(
            run, self._runtimes.enter_context(open_runtime(run, env, mesh)), mesh, members
        )

    def _compile(self) -> None:
        with ThreadPoolExecutor() as threads:
            for future in self._engine.compile(threads):
                future.result()

    def _call(self, arrays: Arrays, method: str, plain: list[str], groups: list[str]) -> None:
        with self._group.collectives():
            getattr(self._engine, method)(
                **{name: arrays[name] for name in plain},
                **{name: unnest(arrays, name) for name in groups},
            )

    def _end(self, code: int, reason: str = "", interrupted: bool = False) -> None:
        if interrupted:
            raise Interrupted(code - 128, Path(self._group.folder or ""))
        if code:
            kind = UsageError if code == UsageError.exit_code else TrainingError
            raise kind(f"Process 0 stopped. {reason}")


def _attempt(work: Callable[..., None], arguments: dict[str, Any]) -> dict[str, Any]:
    """The reply to the leader."""
    try:
        work(**arguments)
    except SparringError as error:
        return {"error": str(error)}
    except Exception as error:
        traceback.print_exc()
        return {"error": summary(error)}
    return {}
