"""Process 0's side: an ordinary run, whose calls to the engine the followers repeat."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, cast

from sparring.agents.weights import Arrays, nest
from sparring.config.schema import RunConfig
from sparring.core.errors import SparringError, UsageError, command
from sparring.core.spaces import EnvSpec
from sparring.training.device.engine import Engine
from sparring.training.distributed.group import Group, summary
from sparring.training.interrupts import Interrupted


class Leader:
    def __init__(self, group: Group) -> None:
        self.group = group
        self.signals: list[int] = []  # that followers have received

    @contextlib.contextmanager
    def leading(self) -> Iterator[None]:
        """On exit, tells the followers to end with the same exit code."""
        ending: dict[str, Any] = {"code": 0}
        try:
            yield
        except Interrupted as stop:
            ending = {"code": stop.exit_code, "interrupted": True}
            raise
        except SparringError as error:
            ending = {"code": error.exit_code, "reason": str(error)}
            raise
        except BaseException as error:
            ending = {"code": SparringError.exit_code, "reason": summary(error)}
            raise
        finally:
            self.group.exchange({"request": "end", "with": ending})

    def share(
        self, engine: Engine, config: RunConfig, spec: EnvSpec, members: int, folder: Path
    ) -> Engine:
        """Have each follower build the same engine. What is returned drives them all."""
        self.group.set_folder(str(folder))
        self.request(
            "build",
            config=config.model_dump_json(),
            spec=spec.model_dump_json(),
            members=members,
            folder=str(folder),
        )
        return cast(Engine, _SharedEngine(engine, self))

    def request(self, name: str, arrays: Arrays | None = None, /, **details: Any) -> None:
        """Waits for every follower to finish the previous request, and checks their replies."""
        messages = self.group.exchange({"request": name, "with": details}, arrays)
        for process, (reply, _) in messages.items():
            if "signal" in reply:
                self.signals.append(reply["signal"])
            if "error" in reply:
                raise UsageError(
                    f"Process {process} cannot take part. {reply['error'].rstrip('.')}. Every "
                    "machine needs the game's packages, and its files at the same paths. Fix "
                    f"that, then run `{command('resume', self.group.folder or '')}` with the same "
                    "flags."
                )


class _SharedEngine:
    def __init__(self, engine: Engine, leader: Leader) -> None:
        self._engine, self._leader = engine, leader
        self.template = engine.template

    def compile(self, threads: Executor) -> list[Any]:
        self._leader.request("compile")
        return self._engine.compile(threads)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return functools.partial(self._call, method)

    def _call(self, method: str, /, **arguments: Any) -> Any:
        groups = {name: value for name, value in arguments.items() if isinstance(value, dict)}
        plain = {name: value for name, value in arguments.items() if name not in groups}
        self._leader.request(
            "call", plain | nest(groups), method=method, plain=list(plain), groups=list(groups)
        )
        with self._leader.group.collectives():
            return getattr(self._engine, method)(**arguments)
