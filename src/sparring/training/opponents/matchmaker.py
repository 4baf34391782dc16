"""Drawing each round's opponents from a run's league, and recording the results against them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sparring.agents.keys import key_data
from sparring.agents.saved import describe
from sparring.agents.weights import Arrays, PolicySpec, nest, unnest
from sparring.config.schema import RunConfig
from sparring.core.errors import DamagedFileError
from sparring.evaluation import merit
from sparring.league.archive import Archive
from sparring.league.roster import Roster, draw
from sparring.rollout.collector import EpisodeStats
from sparring.runs.agent_names import is_of_main_agent
from sparring.training.opponents.regret import Regret

EMPTY = -1

ByOpponent = dict[int, dict[str, float]]  # games and mean results, by snapshot


class Matchmaker:
    """Each member has slots on the device. A slot is refilled only when no game is using it."""

    def __init__(self, config: RunConfig, policy_spec: PolicySpec, folder: Path) -> None:
        self._config, self._seed, self._policy_spec = config.league, config.seed, policy_spec
        members = config.population.size
        self.roster = Roster(config.league, members)
        self.archive = Archive(folder, config.league.cache)
        self.occupants = np.full((members, config.league.slots), EMPTY)  # a snapshot's id
        # The slots that new games draw from, the longest-serving first.
        self.offered = np.tile(np.arange(config.league.offered), (members, 1))
        self._in_play = np.zeros(self.occupants.shape, bool)
        self._included: list[int] = []
        self._mixtures: list[list[tuple[int, float]]] = []  # of included snapshots, with shares
        self.champion: int | None = None  # the winner of the latest final
        self._stakes = np.zeros(2)  # summed over all games so far, and the number of those
        self._trains_partners = config.trains_partners
        by_regret = not policy_spec.spec.is_scored and config.league.uses_priorities
        self.regret = Regret(members, config.league.results_window) if by_regret else None

    @property
    def plays_own_snapshots(self) -> bool:
        return not (self._config.frozen or self._trains_partners)

    @property
    def pool(self) -> list[int] | None:
        """Who may be drawn, where the members' own snapshots may not."""
        if not self._trains_partners:
            return self._included if self._config.frozen else None
        trained = [each for each in self.roster.ids if "partner" in self.roster.meta(each)]
        return [*self._included, *trained]

    def is_of_main_agent(self, snapshot: int) -> bool:
        return is_of_main_agent(self.roster.meta(snapshot))

    def has_included(self, weights: Arrays) -> bool:
        return any(
            all(np.array_equal(own.get(name, ()), array) for name, array in weights.items())
            for own in map(self.weights, self._included)
        )

    def include(self, weights: Arrays, source: str) -> int:
        self._included.append(self.add(weights, pinned=True, source=source))
        return self._included[-1]

    def include_all(
        self, agents: Mapping[str, Arrays], mixtures: Sequence[Mapping[str, float]]
    ) -> None:
        ids = {name: self.include(weights, name) for name, weights in agents.items()}
        self._mixtures += [[(ids[name], each[name]) for name in each] for each in mixtures]

    def add(
        self, weights: Arrays, *, pinned: bool = False, keep: Iterable[int] = (), **details: Any
    ) -> int:
        """The snapshots to `keep` are not evicted for it, nor are those in play."""
        details = {"member": None, "round": None, "steps": None, "rating": None, **details}
        kept = [*keep, *self.occupants[self._in_play].tolist()]
        # A newcomer counts as the hardest, on whatever scale priorities have.
        priority = float(self.roster.stats().priority.max(initial=0)) if self.regret else 1.0
        snapshot, _ = self.roster.add(details, priority=priority, pinned=pinned, protected=kept)
        self.archive.write(snapshot, weights, describe(self._policy_spec, **details))
        return snapshot

    def draw(self, round: int, chances: Callable[[int], np.ndarray] | None = None) -> None:
        """Offer new opponents, drawn from the whole archive, in as many slots as are free.

        An exploiter has its own `chances`: each snapshot's probability, for a member.
        """
        among = self.pool
        for member, offered in enumerate(self.offered):
            rng = np.random.default_rng(key_data("opponents", self._seed, round, member))
            free = np.flatnonzero(~self._in_play[member])
            self.occupants[member, free] = EMPTY
            staying = [slot for slot in offered if self._in_play[member, slot]]
            filled = free[: len(offered)]
            # There is nobody only if every file was lost.
            if len(filled) and len(self.roster if among is None else among):
                probs = self._with_mixtures((chances or self._probabilities)(member))
                self.occupants[member, filled] = draw(self.roster.ids, probs, len(filled), rng)
                self.roster.mark_used(member, [] if chances else self.occupants[member, filled])
            offered[:] = [*staying, *filled][len(staying) + len(filled) - len(offered) :]

    def _probabilities(self, member: int) -> np.ndarray:
        probs, share = self.roster.probabilities(member, self.pool), self._config.included_share
        if not (share and self._included):
            return probs
        return (1 - share) * probs + share * self.roster.probabilities(member, self._included)

    def _with_mixtures(self, probs: np.ndarray) -> np.ndarray:
        """An included mixture counts as one agent, whose snapshots are drawn by their shares."""
        for mixture in self._mixtures:
            places = np.searchsorted(self.roster.ids, [snapshot for snapshot, _ in mixture])
            shares = np.array([share for _, share in mixture])
            probs[places] = shares * (shares @ probs[places])
        return probs / probs.sum() if self._mixtures else probs

    def weights(self, snapshot: int) -> Arrays:
        return self._policy_spec.zeros() if snapshot == EMPTY else self.archive.read(snapshot)

    def source(self, snapshot: int) -> str | None:
        """The name under which it was included, if it was."""
        return self.roster.meta(snapshot).get("source") if snapshot in self._included else None

    def record(
        self, member: int, episode_stats: EpisodeStats, *, of_exploiter: bool = False
    ) -> ByOpponent:
        """Update a member's win rates and priorities with a round's games, if they are its own."""
        results, spec = {}, self._policy_spec.spec
        self._stakes += (episode_stats.stakes, episode_stats.games)
        # One stake for all opponents, so that win rates are in the order of the net returns.
        stake = self._stakes[0] / max(self._stakes[1], 1)
        games, scores = (
            np.asarray(episode_stats.games_by_slot),
            np.asarray(episode_stats.score_by_slot),
        )
        for snapshot in np.unique(self.occupants[member, games > 0]).tolist():
            slots = self.occupants[member] == snapshot
            count = int(games[slots].sum())
            score = min(float(scores[slots].sum()) / count, 1.0)
            results[snapshot] = {"games": count, "score": score}
            gain, mean_return = (
                float(np.asarray(sums)[slots].sum()) / count
                for sums in (episode_stats.gain_by_slot, episode_stats.return_by_slot)
            )
            mean = merit.pick(spec, score, gain, mean_return)
            if spec.ranks_by_return:
                results[snapshot]["net_return" if spec.is_scored else "mean_return"] = mean
            if of_exploiter:
                results[snapshot]["win_rate"] = merit.to_win_rate(spec, mean, stake)
            elif spec.is_scored:
                self.roster.record(member, snapshot, merit.to_win_rate(spec, mean, stake), count)
            elif self.regret:
                self.regret.record(member, snapshot, mean, count)
        if not self.regret and self._config.sampler != "nash":  # which set their own priorities
            stats = self.roster.stats(member)
            self.roster.set_priority(member, stats.ids, np.maximum(1 - stats.win_rate, 0))
        return results

    def prioritise_by_regret(self) -> None:
        assert self.regret
        ids, sampler = self.roster.ids, self._config.chosen
        table = self.regret.table(ids)
        # A softmax reads differences, which in reward units would depend on the reward's scale.
        if sampler.reads_priorities and not sampler.in_proportion:
            table = table / (table.max(initial=0) or 1)
        for member, priorities in enumerate(table):
            self.roster.set_priority(member, ids, priorities)

    def inherit(self, parents: np.ndarray) -> None:
        self.roster.inherit(parents)
        if self.regret:
            self.regret.inherit(parents)

    def clear_slots(self) -> None:
        """Abandon every game. The next draw fills the first slots."""
        self.occupants[...], self._in_play[...] = EMPTY, False
        self.offered[...] = np.arange(self._config.offered)

    def mark_in_play(self, slots_in_play: np.ndarray) -> None:
        self._in_play = np.array(slots_in_play)

    def restart(self, members: np.ndarray) -> None:
        """These members' games start again, against the opponents on offer."""
        for member in np.flatnonzero(members):
            self._in_play[member] = np.isin(range(self._config.slots), self.offered[member])

    def forget(self, snapshot: int) -> None:
        """Drop a snapshot whose file is lost. Games against it finish against random play."""
        self.roster.remove(snapshot)
        self.occupants[self.occupants == snapshot] = EMPTY
        self._included = [each for each in self._included if each != snapshot]
        self._mixtures = [[one for one in each if one[0] != snapshot] for each in self._mixtures]
        if self._config.frozen and not self._included:
            raise DamagedFileError("Every included agent is lost, so there is nobody to play.")

    def state(self) -> tuple[Arrays, Any]:
        arrays, meta = self.roster.state()
        slots = {"occupants": self.occupants, "offered": self.offered, "in_play": self._in_play}
        returns, with_itself = self.regret.state() if self.regret else ({}, [])
        return nest({"roster": arrays, "slots": slots, "returns": returns}), {
            "with_itself": with_itself,
            "stakes": self._stakes.tolist(),
            "roster": meta,
            "included": self._included,
            "mixtures": self._mixtures,
        }

    def restore(self, arrays: Arrays, meta: Any) -> None:
        self.roster = Roster.restore(self._config, unnest(arrays, "roster"), meta["roster"])
        self._included, self._mixtures = meta["included"], meta.get("mixtures", [])
        self._stakes = np.array(meta["stakes"], float)
        if self.regret:
            self.regret.restore(unnest(arrays, "returns"), meta["with_itself"])
        if not arrays["slots/offered"].size:  # it had no league until agents were included
            return
        self.occupants[...] = arrays["slots/occupants"]
        self.offered[...] = arrays["slots/offered"]
        self._in_play[...] = arrays["slots/in_play"]
