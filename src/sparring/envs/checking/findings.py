"""The problems that were found in a game."""

from typing import NamedTuple


class Finding(NamedTuple):
    text: str  # the cause, then the fix
    stops_training: bool


class Findings:
    """Keeps the first example of each topic, since a problem tends to recur at every step."""

    def __init__(self) -> None:
        self._by_topic: dict[object, Finding] = {}

    def stop(self, topic: object, text: str) -> None:
        self._by_topic.setdefault(topic, Finding(text, True))

    def warn(self, topic: object, text: str) -> None:
        self._by_topic.setdefault(topic, Finding(text, False))

    @property
    def stops_training(self) -> bool:
        return any(finding.stops_training for finding in self._by_topic.values())

    def has(self, topic: object) -> bool:
        return topic in self._by_topic

    def errors_first(self) -> list[Finding]:
        return sorted(self._by_topic.values(), key=lambda finding: not finding.stops_training)
