"""When a run's members are measured, and against whom."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparring.agents.weights import Arrays, PolicySpec, nest, unnest
from sparring.config.schema import RunConfig
from sparring.evaluation import merit
from sparring.evaluation.arena import Arena, Match
from sparring.evaluation.ladder import Ladder, Strength, known
from sparring.evaluation.outcome import cut_notice
from sparring.evaluation.pairings import spread
from sparring.evaluation.ratings import rating_unit
from sparring.players import Player
from sparring.runs.clock import Clock
from sparring.runs.players import rivals_state, stored_rivals
from sparring.training.opponents.matchmaker import Matchmaker
from sparring.training.opponents.partners import Partners
from sparring.training.pacing import Pacer

# A run adds an anchor after each of this many equal spans. That is more than the ladder keeps,
# so the anchors that crowd the start of a run are pushed out.
_SPANS = 14


class Evaluator:
    def __init__(
        self,
        config: RunConfig,
        policy_spec: PolicySpec,
        arena: Arena,
        matchmaker: Matchmaker,
        partners: Partners,
        warn: Callable[[str], None],
    ) -> None:
        self._config, self._seed, self._arena = config.eval, config.seed, arena
        self._network = config.network.kind
        self._matchmaker, self._partners, self._warn = matchmaker, partners, warn
        self.ladder = Ladder(arena, policy_spec, config.eval)
        # `eval.against`, copied so that resuming needs no other run.
        self.rivals: dict[str, Player] = {}
        self.strengths: dict[int, Strength] = {}  # by member, from the latest evaluation
        self.against: dict[int, dict[str, float | None]] = {}
        self.measured_round, self.measured_steps = -1, 0
        self.champion: Strength | None = None  # as rated at the end
        self._pacer = Pacer(config.eval.every, arena)
        self._warned_of_cuts = False

    def is_due(self, clock: Clock, games_ended: bool) -> bool:
        """Very long games are not measured before training has seen some end."""
        wanted = games_ended or bool(self._config.every)
        return wanted and self._pacer.is_due(clock)

    def measure(self, members: dict[int, Arrays], clock: Clock, is_last: bool) -> None:
        self.ladder.partners = self._partners.panel()
        seed, weights = (self._seed, clock.round), list(members.values())
        spacing = 0 if is_last else clock.steps / (clock.progress or 1) / _SPANS
        networks = min(len(self._arena.spec.sides), 2)  # which the arena runs at every step
        anchors_before = self.ladder.anchor_ratings
        with self._pacer.charging(clock, networks):
            strengths = self.ladder.measure(weights, seed, clock.steps, spacing, self._past)
            self.strengths = dict(zip(members, strengths, strict=True))
            self._play_rivals(members, seed)
        self.measured_round, self.measured_steps = clock.round, clock.steps
        self._revise_ratings(anchors_before, self.ladder.anchor_ratings)
        self.warn_of_cut_games()

    def _revise_ratings(self, before: dict[int, float], after: dict[int, float]) -> None:
        """Move each snapshot's rating as the anchors around it moved in the latest fit.

        A new anchor usually lowers the others, so old ratings would outrank stronger new agents.
        """
        roster, unit = self._matchmaker.roster, rating_unit(self._arena.spec)
        steps = sorted(before.keys() & after.keys())
        shifts = [after[each] - before[each] for each in steps]
        for snapshot in roster.ids if any(shifts) else ():
            meta = roster.meta(snapshot)
            if meta.get("rating_unit") == unit:
                rating = meta["rating"] + float(np.interp(meta["steps"], steps, shifts))
                roster.update_meta(snapshot, rating=round(rating) if unit == "elo" else rating)

    def _play_rivals(self, members: dict[int, Arrays], seed: tuple[int, ...]) -> None:
        matches = {
            (member, name): Match(self.ladder.player(weights), rival, self._config.games, seed)
            for member, weights in members.items()
            for name, rival in self.rivals.items()
        }
        self.against = {member: {} for member in members}
        outcomes = self._arena.play(list(matches.values()))
        for (member, name), outcome in zip(matches, outcomes, strict=True):
            self.against[member][name] = known(merit.mean(self._arena.spec, outcome).value)

    def _past(self, count: int) -> dict[int, Arrays]:
        """Up to `count` of the run's own snapshots, spread over it, by their steps."""
        roster = self._matchmaker.roster
        ids = filter(self._matchmaker.is_of_main_agent, roster.ids)
        own = {roster.meta(each)["steps"]: each for each in ids}
        return {steps: self._matchmaker.weights(own[steps]) for steps in spread(sorted(own), count)}

    def warn_of_cut_games(self) -> None:
        if self._arena.cut and not self._warned_of_cuts:
            self._warned_of_cuts = True
            self._warn(cut_notice(self._arena.cut, self._arena.max_steps))

    def details(self, member: int, clock: Clock) -> dict[str, Any]:
        """For a log line or a snapshot. It has the strength only if measured this round."""
        details: dict[str, Any] = {"round": clock.round, "steps": clock.steps, "member": member}
        if self.measured_round == clock.round:
            details |= self.strengths[member].details
        return details

    def inherit(self, parents: list[int]) -> None:
        pairs = [(child, at) for child, at in enumerate(parents) if at in self.strengths]
        self.strengths = {child: self.strengths[parent] for child, parent in pairs}
        self.against = {child: self.against[parent] for child, parent in pairs}

    def state(self) -> tuple[Arrays, Any]:
        arrays, ladder = self.ladder.state()
        weights, rivals = rivals_state(self.rivals)
        meta = {
            "ladder": ladder,
            "rivals": rivals,
            "members": [(m, self.strengths[m], self.against[m]) for m in self.strengths],
            "measured_round": self.measured_round,
            "measured_steps": self.measured_steps,
            "champion": self.champion,
            "affordable_from": self._pacer.affordable_from,
        }
        return nest({"ladder": arrays, **weights}), meta

    def restore(self, arrays: Arrays, meta: Any) -> None:
        self.ladder.restore(unnest(arrays, "ladder"), meta["ladder"])
        self.rivals = stored_rivals(arrays, meta, self._config.temperature, self._network)
        self.strengths = {member: Strength(*strength) for member, strength, _ in meta["members"]}
        self.against = {member: against for member, _, against in meta["members"]}
        self.measured_round, self.measured_steps = meta["measured_round"], meta["measured_steps"]
        self.champion = Strength(*meta["champion"]) if meta["champion"] else None
        self._pacer.affordable_from = meta["affordable_from"]
