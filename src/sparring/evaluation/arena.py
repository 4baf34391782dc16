"""Matches: one agent among copies of another, for an exact number of games.

Each game has a lane of its own and is played to its end, so short games do not count for more.
"""

import collections
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from sparring.agents.keys import key_data
from sparring.agents.rows import over_first_axis
from sparring.agents.sharding import shard_map
from sparring.agents.weights import Arrays, PolicySpec, from_arrays
from sparring.core.errors import UsageError
from sparring.evaluation.config import MAX_STEPS
from sparring.evaluation.match_loop import Ending, Frame, Job, Rules
from sparring.evaluation.outcome import Outcome
from sparring.nets.config import NetworkConfig
from sparring.rollout.runtime import EnvRuntime
from sparring.rollout.seating import net_returns, scores, side_of_seat

MATCH_ENVS = 64
_JOBS_AT_ONCE_ON_ACCELERATOR = 16
# An endless Python game would take minutes a batch to reach the step limit. So past this many
# steps only a few games go on at first, to show whether any ends.
_PATIENCE, _SCOUTS = 10_000, 4
_MOST_WATCHED_BYTES = 4 * 10**9


class Player(NamedTuple):
    """Without weights or a bot, it plays at random."""

    policy_spec: PolicySpec | None = None
    weights: Arrays | None = None
    temperature: float = 1.0  # 0 plays the likeliest move
    bot: str | None = None  # one of the venue's

    @property
    def greedy(self) -> bool:
        return self.temperature == 0


RANDOM = Player()


class Match(NamedTuple):
    agent: Player
    others: Player
    games: int
    seed: tuple[int, ...]  # matches with one seed get the same deals and the same chance


# Sees each batch of a match's games, step by step, as NumPy arrays with a lane a game.
Watch = Callable[[list[Frame]], None]


class Arena:
    """Plays matches on this process's devices. Compiles once for each pair of architectures."""

    def __init__(
        self,
        runtime: EnvRuntime,
        devices: Sequence[Any],
        *,
        num_envs: int = MATCH_ENVS,
        opening_moves: int = 0,
        max_steps: int = MAX_STEPS,
    ) -> None:
        self.runtime, self.spec, self.num_envs = runtime, runtime.spec, num_envs
        self.steps = self.games = 0  # totals, from which the cost of evaluation is judged
        self.seconds = 0.0
        self.max_steps, self.cut = max_steps, 0  # games that had to be cut
        self._is_patient = not runtime.steps_slowly or max_steps <= _PATIENCE
        # Calls out to Python go one job at a time.
        platform = "cpu" if runtime.calls_python else devices[0].platform
        self._wave = len(devices) * (1 if platform == "cpu" else _JOBS_AT_ONCE_ON_ACCELERATOR)
        self._rules = rules = Rules(runtime, opening_moves)
        self._begin, self._step = jax.jit(rules.begin), jax.jit(rules.step)
        self._play = jax.jit(
            shard_map(
                over_first_axis(rules.play, platform),
                mesh=Mesh(np.array(devices), ("jobs",)),
                in_specs=PartitionSpec("jobs"),
                out_specs=PartitionSpec("jobs"),
            )
        )

    def prepare(self, agent: PolicySpec, others: Sequence[Player]) -> None:
        """Compile for an architecture against each of `others`, ahead of their first match."""
        for each in others:
            self._run([self._job(Match(Player(agent), each, 0, ()), 0)])

    def play(self, matches: Sequence[Match], watch: Watch | None = None) -> list[Outcome]:
        """With `watch`, the same games are played a step at a time, which is slower.

        If no game of a match's first batch ends, the rest are given up, and count as cut.
        """
        started = time.perf_counter()
        groups: dict[tuple, list] = collections.defaultdict(list)
        for index, match in enumerate(matches):
            starts = range(0, match.games, self.num_envs)
            program = (self._policy_specs(match), bool(match.agent.bot or match.others.bot))
            groups[program] += [(index, start) for start in starts]
        endings: list[list[Ending]] = [[] for _ in matches]

        def is_endless(index: int) -> bool:
            return bool(endings[index] and endings[index][0].cut.all())

        for batches in groups.values():
            for first in range(0, len(batches), self._wave):
                wave = [at for at in batches[first : first + self._wave] if not is_endless(at[0])]
                if jobs := [self._job(matches[index], start) for index, start in wave]:
                    ends = [self._watch(job, watch) for job in jobs] if watch else self._end(jobs)
                    for (index, _), ending in zip(wave, ends, strict=True):
                        if not is_endless(index):
                            endings[index].append(ending)
        outcomes = list(map(self._outcome, matches, endings))
        self.games += sum(match.games for match in matches)
        self.cut += sum(outcome.cut for outcome in outcomes)
        self.seconds += time.perf_counter() - started
        return outcomes

    def _policy_specs(self, match: Match) -> tuple[PolicySpec, PolicySpec]:
        """A random player borrows its rival's architecture, and so its compiled program."""
        either = match.agent.policy_spec or match.others.policy_spec
        either = either or PolicySpec(spec=self.spec, network=NetworkConfig(hidden=(1,)))
        return match.agent.policy_spec or either, match.others.policy_spec or either

    def _sides(self, games: np.ndarray) -> np.ndarray:
        return games % len(self.spec.sides)

    def _job(self, match: Match, start: int) -> Job:
        games = np.arange(start, start + self.num_envs)
        pair = (match.agent, match.others)
        first, second = (
            from_arrays(policy_spec.template, player.weights or policy_spec.zeros())
            for player, policy_spec in zip(pair, self._policy_specs(match), strict=True)
        )
        bots = np.array([self.runtime.bot_number(player.bot) for player in pair], np.int32)
        host_arrays: tuple[Any, ...] = (
            np.array([player.temperature for player in pair], np.float32),
            np.array([player.weights is None for player in pair]),
            bots if any(player.bot for player in pair) else None,
            (side_of_seat(self.spec) != self._sides(games)[:, None]).astype(np.int32),
            games < match.games,
            key_data("match", start, *match.seed),
            np.int32(0),
            np.int32(self.max_steps),
        )
        return Job((first, second), *host_arrays)

    def _end(self, jobs: list[Job]) -> list[Ending]:
        if not self._is_patient:
            endings = self._run([job._replace(max_steps=np.int32(_PATIENCE)) for job in jobs])
            if not any(each.cut.any() for each in endings):
                return endings
            scouts = [each.cut & (each.cut.cumsum() <= _SCOUTS) for each in endings]
            longer = self._run([j._replace(used=s) for j, s in zip(jobs, scouts, strict=True)])
            if all((each.cut == used).all() for each, used in zip(longer, scouts, strict=True)):
                return endings
            self._is_patient = True
        return self._run(jobs)

    def _run(self, jobs: list[Job]) -> list[Ending]:
        idle = jobs[0]._replace(used=jobs[0].used & False)
        wave = jax.tree.map(lambda *x: np.stack(x), *jobs, *[idle] * (self._wave - len(jobs)))
        wave = wave._replace(device=np.arange(self._wave, dtype=np.int32))
        endings, steps, violations = jax.device_get(self._play(wave))
        self.runtime.raise_error(violations)
        self.steps += int(steps.sum()) * self.num_envs
        return list(map(Ending, *endings))[: len(jobs)]

    def _watch(self, job: Job, watch: Watch) -> Ending:
        job, frames, size = jax.device_put(job), [], 0
        now = self._begin(job)
        while self._rules.goes_on(job, now):
            now, frame = self._step(job, now)
            frames.append(jax.device_get(frame))
            size += sum(leaf.nbytes for leaf in jax.tree.leaves(frame))
            if size > _MOST_WATCHED_BYTES:
                raise UsageError(
                    f"After {len(frames):,} steps, these games are too long to record together. "
                    f"Lower --games to less than {self.num_envs}, or give the game a time limit."
                )
        self.runtime.raise_error(now.violations)
        watch(frames)
        return jax.device_get(Ending.of(now))

    def _outcome(self, match: Match, batches: list[Ending]) -> Outcome:
        def joined(*parts: np.ndarray) -> np.ndarray:
            """Games that were given up look like those of the first batch."""
            return np.resize(np.concatenate(parts), (match.games, *parts[0].shape[1:]))

        returns, cut, moves = map(joined, *batches)
        sides = self._sides(np.arange(match.games))
        own = side_of_seat(self.spec) == sides[:, None]
        returns = returns.astype(float)
        by_seat = (scores(self.spec, returns), returns, net_returns(self.spec, returns))
        standing = [values.mean(-1, where=own) for values in by_seat]
        own_scores, own_returns, gains = np.where(cut, np.nan, standing)
        may_repeat = all(each.greedy or each.bot for each in (match.agent, match.others))
        labels = _copies(sides, moves, returns) if may_repeat else None
        return Outcome(sides, own_scores, own_returns, gains, standing[1], labels)


def _copies(sides: np.ndarray, moves: np.ndarray, returns: np.ndarray) -> np.ndarray | None:
    """A label for each distinct game, if the side and the opening fixed all the rest.

    Otherwise chance took part, and two games that came out alike are still two samples.
    """
    starts, labels = np.unique(np.column_stack([sides, moves[:, 0]]), axis=0, return_inverse=True)
    games = np.unique(np.column_stack([sides, moves, returns]), axis=0)
    return labels.ravel() if len(games) == len(starts) else None
