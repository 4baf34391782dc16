"""Matches: one agent among copies of another, for an exact number of games.

Each game has a lane of its own and is played to its end, so short games do not count for more.
"""

import collections
import functools
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.agents.keys import as_key, key_data
from sparring.agents.policy import Memory, Policies
from sparring.agents.rows import over_first_axis, where_rows
from sparring.agents.weights import Arrays, Blueprint, from_arrays
from sparring.core.spaces import Role
from sparring.envs.contract import Env
from sparring.judge.config import MAX_STEPS
from sparring.judge.outcome import Outcome
from sparring.nets.config import NetworkConfig
from sparring.nets.distributions import Action, random_action
from sparring.rollout.seating import scores, side_of_seat
from sparring.rollout.tables import Tables, Turn, deal, move

LANES = 64
_JOBS_AT_ONCE_ON_ACCELERATOR = 16


class Player(NamedTuple):
    """Without weights, it plays at random."""

    blueprint: Blueprint | None = None
    weights: Arrays | None = None
    greedy: bool = False


RANDOM = Player()


class Match(NamedTuple):
    agent: Player
    others: Player
    games: int
    seed: tuple[int, ...]  # matches with one seed get the same deals and the same chance


class _Job(NamedTuple):
    """A batch of one match's games. Pairs hold the agent's entry, then the others'."""

    policies: tuple[Policies, Policies]
    temperature: Float[Array, " 2"]
    is_random: Bool[Array, " 2"]
    players: Int[Array, "lanes seats"]
    used: Bool[Array, " lanes"]
    key: Int[Array, " 2"]


def _play_job(env: Env, opening_moves: int, max_steps: int, job: _Job) -> tuple[Array, Array]:
    """Each lane's returns by seat, and how many steps the longest game took."""
    contenders = job.policies[: min(2, len(env.spec.sides))]

    def choose(role: Role, turn: Turn, key: PRNGKeyArray) -> tuple[Memory, Action, None]:
        sample_key, random_key = jax.random.split(key)
        views = [each[role.name](turn.memory, *turn.movers[1:]) for each in contenders]
        memory, distribution = where_rows(turn.player == 0, views[0], views[-1])
        action = distribution.sample(sample_key, job.temperature[turn.player][:, None])
        aimless = random_action(role.action, turn.movers.legal, random_key)
        return (
            memory,
            where_rows(turn.at_random | job.is_random[turn.player], aimless, action),
            None,
        )

    def step(carry: tuple[Tables, Array, Array]) -> tuple[Tables, Array, Array]:
        tables, playing, steps = carry
        moved, result, _ = move(env, tables, choose, jax.random.fold_in(play_key, steps))
        moved = moved._replace(returns=where_rows(playing, moved.returns, tables.returns))
        return moved, playing & ~(result.terminated | result.truncated), steps + 1

    deal_key, play_key = jax.random.split(as_key(job.key))
    memory_size = max(policy.memory_size for each in contenders for policy in each.values())
    tables = deal(env, job.players, jnp.full(len(job.used), opening_moves), memory_size, deal_key)
    tables, _, steps = jax.lax.while_loop(
        lambda carry: carry[1].any() & (carry[2] < max_steps),
        step,
        (tables, job.used, jnp.zeros((), int)),
    )
    return tables.returns, steps


class Arena:
    """Plays matches on this process's devices. Compiles once for each pair of architectures."""

    def __init__(
        self,
        env: Env,
        devices: Sequence[Any],
        *,
        lanes: int = LANES,
        opening_moves: int = 0,
        max_steps: int = MAX_STEPS,
    ) -> None:
        self.spec, self.lanes = env.spec, lanes
        self.steps = self.games = 0  # totals, from which the cost of evaluation is judged
        self.seconds = 0.0
        each = 1 if devices[0].platform == "cpu" else _JOBS_AT_ONCE_ON_ACCELERATOR
        self._wave = each * len(devices)
        play = functools.partial(_play_job, env, opening_moves, max_steps)
        self._play = jax.jit(
            jax.shard_map(
                over_first_axis(play, devices[0].platform),
                mesh=Mesh(np.array(devices), ("jobs",)),
                in_specs=PartitionSpec("jobs"),
                out_specs=PartitionSpec("jobs"),
                check_vma=False,
            )
        )

    def prepare(self, agent: Blueprint, others: Blueprint) -> None:
        """Compile for a pair of architectures ahead of their first match."""
        self._run([self._job(Match(RANDOM, RANDOM, 0, ()), (agent, others), 0)])

    def play(self, matches: Sequence[Match]) -> list[Outcome]:
        started = time.perf_counter()
        groups: dict[tuple[Blueprint, Blueprint], list] = collections.defaultdict(list)
        for index, match in enumerate(matches):
            starts = range(0, match.games, self.lanes)
            groups[self._blueprints(match)] += [(index, start) for start in starts]
        returns: list[list[np.ndarray]] = [[] for _ in matches]
        for blueprints, batches in groups.items():
            for first in range(0, len(batches), self._wave):
                wave = batches[first : first + self._wave]
                jobs = [self._job(matches[index], blueprints, start) for index, start in wave]
                for (index, _), result in zip(wave, self._run(jobs), strict=False):
                    returns[index].append(result)
        self.games += sum(match.games for match in matches)
        self.seconds += time.perf_counter() - started
        return [
            self._outcome(np.concatenate(parts)[: match.games])
            for match, parts in zip(matches, returns, strict=True)
        ]

    def _blueprints(self, match: Match) -> tuple[Blueprint, Blueprint]:
        """A random player borrows its rival's architecture, and so its compiled program."""
        either = match.agent.blueprint or match.others.blueprint
        either = either or Blueprint(spec=self.spec, network=NetworkConfig(hidden=(1,)))
        return match.agent.blueprint or either, match.others.blueprint or either

    def _sides(self, games: np.ndarray) -> np.ndarray:
        return games % len(self.spec.sides)

    def _job(self, match: Match, blueprints: tuple[Blueprint, Blueprint], start: int) -> Any:
        games = np.arange(start, start + self.lanes)
        pair = (match.agent, match.others)
        first, second = (
            from_arrays(blueprint.template, player.weights or blueprint.zeros())
            for player, blueprint in zip(pair, blueprints, strict=True)
        )
        host_arrays: tuple[Any, ...] = (
            np.array([not player.greedy for player in pair], np.float32),
            np.array([player.weights is None for player in pair]),
            (side_of_seat(self.spec) != self._sides(games)[:, None]).astype(np.int32),
            games < match.games,
            key_data("match", start, *match.seed),
        )
        return _Job((first, second), *host_arrays)

    def _run(self, jobs: list[_Job]) -> np.ndarray:
        idle = jobs[0]._replace(used=jobs[0].used & False)
        wave = jobs + [idle] * (self._wave - len(jobs))
        returns, steps = jax.device_get(self._play(jax.tree.map(lambda *x: np.stack(x), *wave)))
        self.steps += int(steps.sum()) * self.lanes
        return returns

    def _outcome(self, returns: np.ndarray) -> Outcome:
        sides = self._sides(np.arange(len(returns)))
        own = side_of_seat(self.spec) == sides[:, None]
        returns = returns.astype(float)
        by_game = (values.mean(-1, where=own) for values in (scores(self.spec, returns), returns))
        return Outcome(sides, *by_game)
