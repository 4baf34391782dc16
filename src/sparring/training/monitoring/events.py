"""The events that a run reports, and the observer that receives them."""

from pathlib import Path
from typing import Any, NamedTuple

from sparring.agents.weights import Arrays, PolicySpec
from sparring.config.schema import RunConfig
from sparring.core.spaces import EnvSpec
from sparring.evaluation.ladder import Strength


class Opening(NamedTuple):
    """Sent once the config is accepted, before compiling."""

    config: RunConfig
    spec: EnvSpec
    folders: list[Path]  # one for each seed
    devices: int
    platform: str
    machines: int
    resumed_at: int | None  # steps
    device_kind: str = "cpu"  # an accelerator's model


class MemberStatus(NamedTuple):
    seed: int
    member: int
    strength: Strength | None  # the latest measured; None if diverged or not yet measured
    against: dict[str, float | None]  # by `eval.against` agent: the mean merit
    settings: dict[str, float]  # those that are searched
    age: int = 0  # steps of training since the strength was measured


class Progress(NamedTuple):
    """Sent after every round. Counts are of one run; the speed is summed over seeds."""

    round: int
    steps: int
    share: float  # of the budget
    steps_per_second: float
    seconds_left: float
    snapshots: int
    members: list[MemberStatus]
    trainee: int | None = None  # which one trained, if not the main agent
    trainee_kind: str = "partner"


class BestMember(NamedTuple):
    """Sent for each seed when a round has ended."""

    seed: int
    folder: Path
    member: int
    policy_spec: PolicySpec
    weights: Arrays


class Observer:
    """Ignores everything. A display overrides what it shows."""

    def opened(self, opening: Opening) -> None:
        pass

    def began_training(self, progress: Progress) -> None:
        """The first round has trained, and now waits for evaluation to compile."""

    def progressed(self, progress: Progress) -> None:
        pass

    def logged(self, folder: Path, records: list[dict[str, Any]]) -> None:
        """The lines that a round added to one run's metrics.jsonl."""

    def noted(self, message: str) -> None:
        """A warning, such as a damaged file or a diverged member."""

    def round_ended(self, best: BestMember) -> None:
        pass

    def wants_stop(self) -> bool:
        return False


class Relay(Observer):
    """Passes everything on to another observer."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer

    def opened(self, opening: Opening) -> None:
        self._observer.opened(opening)

    def began_training(self, progress: Progress) -> None:
        self._observer.began_training(progress)

    def progressed(self, progress: Progress) -> None:
        self._observer.progressed(progress)

    def logged(self, folder: Path, records: list[dict[str, Any]]) -> None:
        self._observer.logged(folder, records)

    def noted(self, message: str) -> None:
        self._observer.noted(message)

    def round_ended(self, best: BestMember) -> None:
        self._observer.round_ended(best)

    def wants_stop(self) -> bool:
        return self._observer.wants_stop()
