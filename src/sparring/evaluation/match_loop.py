"""One batch of a match's games as pure functions: what the arena compiles."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, UInt32

from sparring.agents.keys import as_key
from sparring.agents.policy import Memory, Policies
from sparring.agents.records import NOBODY, Movers
from sparring.agents.rows import where_rows
from sparring.core.spaces import Role
from sparring.envs.contract import TimeStep
from sparring.nets.distributions import Action, random_action, within_bounds
from sparring.rollout.checks import Violations
from sparring.rollout.runtime import NO_BOT, EnvRuntime
from sparring.rollout.state import RolloutState, Turn, final_movers, initial_state, kept_legal, move


class Job(NamedTuple):
    """Pairs hold the agent's entry, then the others'."""

    policies: tuple[Policies, Policies]
    temperature: Float[Array, " 2"]
    is_random: Bool[Array, " 2"]
    bots: Int[Array, " 2"] | None  # None where neither is one
    players: Int[Array, "lanes seats"]
    used: Bool[Array, " lanes"]
    key: Int[Array, " 2"]
    device: Int[Array, ""]
    max_steps: Int[ArrayLike, ""]


class MatchState(NamedTuple):
    rollout: RolloutState
    playing: Bool[Array, " lanes"]
    steps: Int[Array, ""]
    violations: Violations
    moves: UInt32[Array, "lanes 2"]  # hashes of the opening's moves, and of all


class Ending(NamedTuple):
    returns: Float[Array, "lanes seats"]
    cut: Bool[Array, " lanes"]
    moves: UInt32[Array, "lanes 2"]

    @classmethod
    def of(cls, end: MatchState) -> "Ending":
        return cls(end.rollout.returns, end.playing, end.moves)


class Frame(NamedTuple):
    """One step of every lane."""

    playing: Bool[Array, " lanes"]
    movers: tuple[Movers, ...]
    actions: tuple[Action, ...]  # within the game's bounds
    result: TimeStep


class Rules(NamedTuple):
    runtime: EnvRuntime
    opening_moves: int

    def play(self, job: Job) -> tuple[Ending, Array, Violations]:
        """How each game ended, the steps of the longest, and the game's breaches."""
        end = jax.lax.while_loop(
            lambda now: self.goes_on(job, now), lambda now: self.step(job, now)[0], self.begin(job)
        )
        return Ending.of(end), end.steps, end.violations

    def goes_on(self, job: Job, now: MatchState) -> Any:
        return now.playing.any() & (now.steps < job.max_steps)

    def begin(self, job: Job) -> MatchState:
        sizes = [policy.memory_size for each in job.policies for policy in each.values()]
        rollout = initial_state(
            self.runtime.on_device(job.device)
            .vector_env()
            .reset(job.used, jax.random.split(as_key(job.key))[0]),
            job.players,
            jnp.full(len(job.used), self.opening_moves),
            max(*sizes, int(job.bots is not None)),
        )
        found = self.runtime.violations(
            rollout.movers, rollout.returns[..., None], rollout.movers, job.used
        )
        violations, moves = jax.tree.map(jnp.zeros_like, found), jnp.zeros((len(job.used), 2), "u4")
        return MatchState(rollout, job.used, jnp.zeros((), int), violations, moves)

    def step(self, job: Job, now: MatchState) -> tuple[MatchState, Frame]:
        runtime = self.runtime.on_device(job.device)
        spec = runtime.spec
        contenders = job.policies[: min(2, len(spec.sides))]

        def choose(role: Role, turn: Turn, key: PRNGKeyArray) -> tuple[Memory, Action, Action]:
            sample_key, random_key = jax.random.split(key)
            views = [each[role.name](turn.memory, *turn.movers[1:]) for each in contenders]
            memory, distribution = where_rows(turn.player == 0, views[0], views[-1])
            distribution = kept_legal(distribution, turn.movers.legal)
            action = distribution.sample(sample_key, job.temperature[turn.player][:, None])
            aimless = random_action(role.action, turn.movers.legal, random_key)
            action = where_rows(turn.at_random | job.is_random[turn.player], aimless, action)
            if job.bots is not None:
                bots = jnp.where(
                    now.playing.repeat(spec.movers(role)), job.bots[turn.player], NO_BOT
                )
                memory, action = runtime.with_bots(
                    role, turn, bots, (memory, action), jax.random.fold_in(key, 2)
                )
            return memory, action, within_bounds(role.action, action)

        key = jax.random.fold_in(jax.random.split(as_key(job.key))[1], now.steps)
        moved, result, actions = move(runtime.vector_env(), now.rollout, choose, key)
        moved = moved._replace(returns=where_rows(now.playing, moved.returns, now.rollout.returns))
        playing = now.playing & ~(result.terminated | result.truncated)
        frame = Frame(now.playing, now.rollout.movers, actions, result)
        found = self.runtime.violations(
            now.rollout.movers, moved.returns[..., None], final_movers(result), now.playing
        )
        violations = jax.tree.map(jnp.maximum, now.violations, found)
        counts = jnp.stack([now.playing & (now.rollout.opening > 0), now.playing], axis=1)
        moves = jnp.where(counts, _mix(now.moves + _hash(frame)[:, None]), now.moves)
        return MatchState(moved, playing, now.steps + 1, violations, moves), frame


def _hash(frame: Frame) -> UInt32[Array, " lanes"]:
    """Of the actions that were taken in one step."""
    words = []
    for movers, (discrete, continuous) in zip(frame.movers, frame.actions, strict=True):
        bits = [discrete.astype("u4"), continuous.astype("f4").view("u4")]
        taken = jnp.where(movers.seat[..., None] == NOBODY, 0, jnp.concatenate(bits, axis=-1) + 1)
        words.append(taken.reshape(len(taken), -1))
    every = jnp.concatenate(words, axis=1)
    return _mix(every + _mix(jnp.arange(1, every.shape[1] + 1, dtype="u4"))).sum(1, dtype="u4")


def _mix(word: UInt32[Array, "..."]) -> UInt32[Array, "..."]:
    word = (word ^ word >> 16) * jnp.uint32(0x9E3779B1)
    return word ^ word >> 15
