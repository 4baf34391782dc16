"""Where the main agent waits while partners train on the devices."""

from typing import Any

from sparring.agents.weights import Arrays, nest, unnest


class SuspendedLearner:
    """Empty while the main agent trains."""

    def __init__(self) -> None:
        self.learners: Arrays = {}
        self.policies: Arrays = {}

    def state(self) -> tuple[Arrays, Any]:
        return nest({"learners": self.learners, "policies": self.policies}), None

    def restore(self, arrays: Arrays, meta: Any) -> None:
        self.learners, self.policies = unnest(arrays, "learners"), unnest(arrays, "policies")
