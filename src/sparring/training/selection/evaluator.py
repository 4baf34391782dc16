"""When a run's members are measured, and against whom."""

from collections.abc import Mapping
from typing import Any

from sparring.agents.saved import SavedAgent
from sparring.agents.weights import Arrays, PolicySpec, nest, unnest
from sparring.config.schema import RunConfig
from sparring.evaluation import merit
from sparring.evaluation.arena import Arena, Match, Player
from sparring.evaluation.ladder import Ladder, Past, Strength, known
from sparring.training.budget import Clock
from sparring.training.opponents.equilibrium import Equilibrium
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.opponents.players import trained, untrained

# Unless told otherwise, evaluation runs a network at most this often for each step of training,
# and the table of the `nash` sampler takes this many steps.
_AFFORDABLE = 0.1
# Each such part of a run adds an anchor. There are more than the ladder keeps, so that those which
# crowd the start of a run are pushed out.
_SPANS = 14


class Evaluator:
    def __init__(self, config: RunConfig, policy_spec: PolicySpec, arena: Arena) -> None:
        self._config, self._seed, self._arena = config.eval, config.seed, arena
        self.ladder = Ladder(arena, policy_spec, config.eval)
        # `eval.against`, copied so that resuming needs no other run.
        self.rivals: dict[str, Player] = {}
        self.strengths: dict[int, Strength] = {}  # by member, from the latest evaluation
        self.against: dict[int, dict[str, float | None]] = {}
        self.measured_round, self.measured_steps = -1, 0
        self.champion: Strength | None = None  # as rated at the end
        self._affordable_from = self._table_affordable_from = 0  # steps
        is_nash = config.league.sampler == "nash" and config.league.offered
        self._equilibrium = Equilibrium(config, policy_spec, arena) if is_nash else None

    def meet(self, rivals: Mapping[str, SavedAgent | None]) -> None:
        self.rivals = {
            name: trained(name, *rival[:2], self._config.temperature) if rival else untrained(name)
            for name, rival in rivals.items()
        }

    def is_due(self, clock: Clock, games_ended: bool) -> bool:
        """Very long games are not measured before training has seen some end."""
        wanted = games_ended or bool(self._config.every)
        return wanted and self._is_due(clock, self._affordable_from)

    def measure(self, members: dict[int, Arrays], clock: Clock, past: Past, is_last: bool) -> None:
        seed, steps_before = (self._seed, clock.round), self._arena.steps
        spacing = 0 if is_last else clock.steps / (clock.progress or 1) / _SPANS
        strengths = self.ladder.measure(list(members.values()), seed, clock.steps, spacing, past)
        self.strengths = dict(zip(members, strengths, strict=True))
        matches = {
            (member, name): Match(self.ladder.player(weights), rival, self._config.games, seed)
            for member, weights in members.items()
            for name, rival in self.rivals.items()
        }
        self.against = {member: {} for member in members}
        outcomes = self._arena.play(list(matches.values()))
        for (member, name), outcome in zip(matches, outcomes, strict=True):
            self.against[member][name] = known(merit.mean(self._arena.spec, outcome).value)
        self.measured_round, self.measured_steps = clock.round, clock.steps
        networks = min(len(self._arena.spec.sides), 2)  # which the arena runs at every step
        self._affordable_from = self._paid_off(clock, steps_before, networks)

    def review(self, matchmaker: Matchmaker, clock: Clock) -> None:
        """Called after a round's results and snapshots, before the next opponents are drawn."""
        if not self._equilibrium:
            return
        if self._is_due(clock, self._table_affordable_from):
            steps_before = self._arena.steps
            self._equilibrium.admit(matchmaker, clock.round)
            self._table_affordable_from = self._paid_off(clock, steps_before)
        self._equilibrium.publish(matchmaker)

    def inherit(self, parents: list[int]) -> None:
        pairs = [(child, at) for child, at in enumerate(parents) if at in self.strengths]
        self.strengths = {child: self.strengths[parent] for child, parent in pairs}
        self.against = {child: self.against[parent] for child, parent in pairs}

    def state(self) -> tuple[Arrays, Any]:
        arrays, ladder = self.ladder.state()
        rivals = list(self.rivals.values())
        weights = {f"rival-{index}": rival.weights or {} for index, rival in enumerate(rivals)}
        meta = {
            "ladder": ladder,
            "rivals": {
                name: rival.policy_spec and rival.policy_spec.model_dump(mode="json")
                for name, rival in self.rivals.items()
            },
            "members": [(m, self.strengths[m], self.against[m]) for m in self.strengths],
            "measured_round": self.measured_round,
            "measured_steps": self.measured_steps,
            "champion": self.champion,
            "affordable_from": self._affordable_from,
        }
        parts = {"ladder": arrays, **weights}
        if self._equilibrium:
            parts["nash"], table = self._equilibrium.state()
            meta["nash"] = {**table, "affordable_from": self._table_affordable_from}
        return nest(parts), meta

    def restore(self, arrays: Arrays, meta: Any) -> None:
        self.ladder.restore(unnest(arrays, "ladder"), meta["ladder"])
        self.rivals = stored_rivals(arrays, meta, self._config.temperature)
        self.strengths = {member: Strength(*strength) for member, strength, _ in meta["members"]}
        self.against = {member: against for member, _, against in meta["members"]}
        self.measured_round, self._affordable_from = meta["measured_round"], meta["affordable_from"]
        self.measured_steps = meta.get("measured_steps", 0)
        self.champion = Strength(*meta["champion"]) if meta.get("champion") else None
        if "measured_steps" not in meta:  # the first release rated on another scale
            self.strengths, self.measured_round, self._affordable_from = {}, -1, 0
        if self._equilibrium and "nash" in meta:  # the sampler may be edited on resuming
            self._equilibrium.restore(unnest(arrays, "nash"), meta["nash"])
            self._table_affordable_from = meta["nash"]["affordable_from"]

    def _is_due(self, clock: Clock, affordable_from: int) -> bool:
        if self._config.every:
            return clock.round % self._config.every == 0
        return clock.steps >= affordable_from

    def _paid_off(self, clock: Clock, steps_before: int, weight: int = 1) -> int:
        """When training will have made up for the games since the arena's `steps_before`."""
        return clock.steps + int(weight * (self._arena.steps - steps_before) / _AFFORDABLE)


def stored_rivals(arrays: Arrays, meta: Any, temperature: float) -> dict[str, Player]:
    """`eval.against`, from an examiner's state."""
    return {
        name: trained(name, PolicySpec(**policy_spec), unnest(arrays, f"rival-{at}"), temperature)
        if policy_spec
        else untrained(name)
        for at, (name, policy_spec) in enumerate(meta["rivals"].items())
    }
