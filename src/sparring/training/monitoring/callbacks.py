"""The user's functions that are called after each round."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from sparring.core.errors import UsageError
from sparring.players.agent import Agent
from sparring.store.documents import parse_json, strict_json
from sparring.training.monitoring.events import BestMember, Observer, Relay


@dataclasses.dataclass(frozen=True, kw_only=True)
class Round:
    """What a callback is given after each round, once for each seed."""

    number: int
    """The rounds so far, including this one and those before a resume."""
    steps: int
    """The steps so far."""
    seed: int
    """The run's seed."""
    path: Path
    """The run's folder."""
    metrics: dict[str, Any]
    """The best member's line of `metrics.jsonl`, without its table of `opponents`."""
    members: list[dict[str, Any]] = dataclasses.field(repr=False)
    """The whole line of every member of the population."""
    agent: Callable[..., Agent] = dataclasses.field(repr=False)
    """`agent(role=None)` returns the best member as it was at the end of this round."""
    stop: Callable[[], None] = dataclasses.field(repr=False)
    """`stop()` writes a checkpoint after this round and ends training, for all seeds."""


Callback = Callable[[Round], object]


class _Callbacks(Relay):
    def __init__(self, functions: Sequence[Callback], observer: Observer) -> None:
        super().__init__(observer)
        self._functions = functions
        self._lines: dict[Path, list[dict[str, Any]]] = {}
        self._stopped = False
        self._error: BaseException | None = None

    def logged(self, folder: Path, records: list[dict[str, Any]]) -> None:
        super().logged(folder, records)
        self._lines[folder] = records

    def round_ended(self, best: BestMember) -> None:
        super().round_ended(best)
        lines = [parse_json(strict_json(line).encode()) for line in self._lines[best.folder]]
        line = next((each for each in lines if each["member"] == best.member), lines[0])
        round = Round(
            number=line["round"],
            steps=line["steps"],
            seed=best.seed,
            path=best.folder,
            metrics={key: value for key, value in line.items() if key != "opponents"},
            members=lines,
            agent=functools.partial(Agent, best.policy_spec, best.weights),
            stop=self._stop,
        )
        for function in self._functions:
            try:
                function(round)
            except BaseException as error:  # sys.exit() too
                self._error, self._stopped = self._error or error, True

    def wants_stop(self) -> bool:
        return self._stopped

    def raise_error(self) -> None:
        if self._error:
            self._error.add_note(
                "A callback raised this. All training so far is saved in "
                f"{', '.join(map(str, self._lines))}, and sparring.resume continues it."
            )
            raise self._error

    def _stop(self) -> None:
        self._stopped = True


@contextlib.contextmanager
def calling(functions: Sequence[Callback], observer: Observer) -> Iterator[Observer]:
    """An exception in a callback stops the run, and is raised once the checkpoint is written."""
    callbacks = _Callbacks(functions, observer)
    yield callbacks if functions else observer
    callbacks.raise_error()


def checked_callbacks(callbacks: Any) -> list[Callback]:
    """Refuses what would otherwise fail only after compiling and training a round."""
    if callbacks is None:
        return []
    if isinstance(callbacks, str) or not isinstance(callbacks, Iterable):
        raise UsageError(f"callbacks must be a list of functions, not {callbacks!r:.80}.")
    functions = list(callbacks)
    for function in functions:
        if not _takes_one_argument(function):
            raise UsageError(
                f"A callback is called as f(round), which {function!r:.80} does not allow. "
                "Pass a plain function of one argument."
            )
    return functions


def _takes_one_argument(function: Any) -> bool:
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        return False  # calling it would not run it
    try:
        inspect.signature(function, follow_wrapped=False).bind(None)
    except TypeError:
        return False
    except ValueError:  # a built-in without a signature
        pass
    return True
