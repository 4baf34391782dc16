"""Matches: one agent among copies of another, for an exact number of games.

Every game is played to its end in its own environment, so short games do not count for more.
"""

import collections
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from sparring.agents.backend import on_accelerator
from sparring.agents.keys import key_data
from sparring.agents.rows import over_first_axis
from sparring.agents.sharding import shard_map
from sparring.agents.weights import PolicySpec
from sparring.core.errors import UsageError
from sparring.evaluation.config import MAX_STEPS
from sparring.evaluation.match_loop import Frame, Job, JobResult, MatchLoop
from sparring.evaluation.outcome import Outcome
from sparring.players import NetworkPlayer, Player
from sparring.players.seating import as_arrays, canonical_order
from sparring.rollout.play import plan_moves
from sparring.rollout.runtime import EnvRuntime
from sparring.rollout.seating import net_returns, scores, side_of_seat

MATCH_ENVS = 64
_JOBS_AT_ONCE_ON_ACCELERATOR = 16
# An endless Python game would take minutes a batch to reach the step limit. So until some game has
# been seen to end after this many steps, only a few games of a batch are played past them.
_SHORT_LIMIT, _PROBE_GAMES = 10_000, 4
_MAX_WATCHED_BYTES = 4 * 10**9


class Match(NamedTuple):
    agent: Player
    others: Player
    games: int
    seed: tuple[int, ...]  # matches with one seed get the same initial states and random numbers


# Is given every step of a batch of games, as NumPy arrays with the games on their first axis.
Watch = Callable[[list[Frame]], None]


class Arena:
    """Plays matches on this process's devices. Compiles once for each pair of player structures."""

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
        self.steps = self.games = 0  # totals, which measure the cost of evaluation
        self.seconds = 0.0
        self.max_steps, self.cut = max_steps, 0  # games that had to be cut
        self._probes_first = runtime.steps_slowly and max_steps > _SHORT_LIMIT
        # Calls out to Python go one job at a time.
        side_by_side = on_accelerator() and not runtime.calls_python
        self._at_once = len(devices) * (_JOBS_AT_ONCE_ON_ACCELERATOR if side_by_side else 1)
        self._loop = loop = MatchLoop(runtime, opening_moves)
        self._start, self._step = jax.jit(loop.start), jax.jit(loop.step)
        self._play = jax.jit(
            shard_map(
                over_first_axis(loop.play, side_by_side),
                mesh=Mesh(np.array(devices), ("jobs",)),
                in_specs=PartitionSpec("jobs"),
                out_specs=PartitionSpec("jobs"),
            )
        )

    def prepare(self, agent: PolicySpec, others: Sequence[Player]) -> None:
        """Compile for an architecture against each of `others`, ahead of their first match."""
        network = NetworkPlayer.of(agent, agent.zeros())
        for each in others:
            (job,) = self._jobs(Match(network, each, 1, ()))
            self._run([_idle(job)])

    def play(self, matches: Sequence[Match], watch: Watch | None = None) -> list[Outcome]:
        """With `watch`, the same games are played a step at a time, which is slower.

        If no game of a match's first batch ends, the rest are given up, and count as cut.
        """
        started = time.perf_counter()
        by_program: dict[tuple, list[tuple[int, Job]]] = collections.defaultdict(list)
        for index, match in enumerate(matches):
            if jobs := self._jobs(match):
                by_program[_signature(jobs[0].players)] += [(index, job) for job in jobs]
        results: list[list[JobResult]] = [[] for _ in matches]

        def is_endless(index: int) -> bool:
            return bool(results[index] and results[index][0].cut.all())

        for queue in by_program.values():
            for first in range(0, len(queue), self._at_once):
                taken = [at for at in queue[first : first + self._at_once] if not is_endless(at[0])]
                if jobs := [job for _, job in taken]:
                    ends = [self._stepwise(j, watch) for j in jobs] if watch else self._end(jobs)
                    for (index, _), result in zip(taken, ends, strict=True):
                        if not is_endless(index):
                            results[index].append(result)
        outcomes = list(map(self._outcome, matches, results))
        self.games += sum(match.games for match in matches)
        self.cut += sum(outcome.cut for outcome in outcomes)
        self.seconds += time.perf_counter() - started
        return outcomes

    def game_length(self, player: Player, seed: tuple[int, ...]) -> float:
        """The steps that one game costs, from a batch that the player plays with itself."""
        before = self.steps
        self.play([Match(player, player, self.num_envs, seed)])
        return max((self.steps - before) / self.num_envs, 1)

    def _sides(self, games: np.ndarray) -> np.ndarray:
        return games % len(self.spec.sides)

    def _jobs(self, match: Match) -> list[Job]:
        players, indices = canonical_order([match.agent, match.others][: len(self.spec.sides)])
        for player in players:
            self.runtime.require_fit(player)
        players = tuple(as_arrays(player, self.runtime.bots) for player in players)

        def job(start: int) -> Job:
            games = np.arange(start, start + self.num_envs)
            is_agent = side_of_seat(self.spec) == self._sides(games)[:, None]
            return Job(
                players,
                player_of_seat=np.where(is_agent, indices[0], indices[-1]).astype(np.int32),
                used=games < match.games,
                key=key_data("match", start, *match.seed),
                device=np.int32(0),
                max_steps=np.int32(self.max_steps),
            )

        return list(map(job, range(0, match.games, self.num_envs)))

    def _end(self, jobs: list[Job]) -> list[JobResult]:
        if self._probes_first:
            results = self._run([job._replace(max_steps=np.int32(_SHORT_LIMIT)) for job in jobs])
            if not any(each.cut.any() for each in results):
                return results
            probes = [each.cut & (each.cut.cumsum() <= _PROBE_GAMES) for each in results]
            longer = self._run([j._replace(used=p) for j, p in zip(jobs, probes, strict=True)])
            if all((each.cut == used).all() for each, used in zip(longer, probes, strict=True)):
                return results
            self._probes_first = False
        return self._run(jobs)

    def _run(self, jobs: list[Job]) -> list[JobResult]:
        if any(player.plans for player in jobs[0].players):
            return list(map(self._stepwise, jobs))
        padding = [_idle(jobs[0])] * (self._at_once - len(jobs))
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *jobs, *padding)
        stacked = stacked._replace(device=np.arange(self._at_once, dtype=np.int32))
        results, steps, violations = jax.device_get(self._play(stacked))
        self.runtime.raise_error(violations)
        self.steps += int(steps.sum()) * self.num_envs
        return list(map(JobResult, *results))[: len(jobs)]

    def _stepwise(self, job: Job, watch: Watch | None = None) -> JobResult:
        seed, cost = job.key.tolist(), max(player.cost for player in job.players)
        job, frames, size = jax.device_put(job), [], 0
        now = self._start(job)
        while self._loop.is_running(job, now):
            self.runtime.raise_error(now.violations)
            position = (*seed, int(now.steps))
            players = plan_moves(self.runtime, job.players, now.rollout, now.playing, position)
            now, frame = self._step(job._replace(players=players), now)
            self.steps += cost * self.num_envs
            if not watch:
                continue
            frames.append(jax.device_get(frame))
            size += sum(leaf.nbytes for leaf in jax.tree.leaves(frame))
            if size > _MAX_WATCHED_BYTES:
                raise UsageError(
                    f"After {len(frames):,} steps, these games are too long to record together. "
                    f"Lower --games to less than {self.num_envs}, or give the game a time limit."
                )
        self.runtime.raise_error(now.violations)
        if watch:
            watch(frames)
        return jax.device_get(JobResult.of(now))

    def _outcome(self, match: Match, batches: list[JobResult]) -> Outcome:
        def joined(*parts: np.ndarray) -> np.ndarray:
            """Games that were given up look like those of the first batch."""
            return np.resize(np.concatenate(parts), (match.games, *parts[0].shape[1:]))

        returns, cut, hashes = map(joined, *batches)
        sides = self._sides(np.arange(match.games))
        own = side_of_seat(self.spec) == sides[:, None]
        returns = returns.astype(float)
        by_seat = (scores(self.spec, returns), returns, net_returns(self.spec, returns))
        means = [values.mean(-1, where=own) for values in by_seat]
        own_scores, own_returns, gains = np.where(cut, np.nan, means)
        may_repeat = match.agent.deterministic and match.others.deterministic
        labels = _distinct_games(sides, hashes, returns) if may_repeat else None
        return Outcome(sides, own_scores, own_returns, gains, means[1], labels)


def _idle(job: Job) -> Job:
    return job._replace(used=np.zeros_like(job.used))


def _signature(players: Sequence[Player]) -> tuple:
    """Equal for players that one compiled program can take."""
    leaves, structure = jax.tree.flatten(players)
    return structure, *map(np.shape, leaves)


def _distinct_games(sides: np.ndarray, hashes: Any, returns: np.ndarray) -> np.ndarray | None:
    """A label for each distinct game, if the side and the opening determined all the rest.

    Otherwise chance played a part, and two games that came out alike are still two samples.
    """
    starts, labels = np.unique(np.column_stack([sides, hashes[:, 0]]), axis=0, return_inverse=True)
    games = np.unique(np.column_stack([sides, hashes, returns]), axis=0)
    return labels.ravel() if len(games) == len(starts) else None
