"""One batch of a match's games, as the pure functions that the arena compiles."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt32

from sparring.agents.keys import as_key
from sparring.agents.records import NOBODY, Movers
from sparring.agents.rows import where_rows
from sparring.envs.contract import TimeStep
from sparring.nets.distributions import Action
from sparring.players import Player
from sparring.rollout.checks import Violations
from sparring.rollout.play import play_move, seat_players
from sparring.rollout.runtime import EnvRuntime
from sparring.rollout.state import RolloutState, final_movers, initial_state


class Job(NamedTuple):
    """One batch of games to play."""

    players: tuple[Player, ...]
    player_of_seat: Int[Any, "envs seats"]
    used: Bool[Any, " envs"]
    key: UInt32[Any, " 2"]
    device: Int[ArrayLike, ""]
    max_steps: Int[ArrayLike, ""]


class MatchState(NamedTuple):
    rollout: RolloutState
    playing: Bool[Array, " envs"]
    steps: Int[Array, ""]
    violations: Violations
    hashes: UInt32[Array, "envs 2"]  # of the opening's moves, and of all moves


class JobResult(NamedTuple):
    returns: Float[Array, "envs seats"]
    cut: Bool[Array, " envs"]  # still unfinished at the step limit
    hashes: UInt32[Array, "envs 2"]

    @classmethod
    def of(cls, end: MatchState) -> "JobResult":
        return cls(end.rollout.returns, end.playing, end.hashes)


class Frame(NamedTuple):
    """One step of every game."""

    playing: Bool[Array, " envs"]
    movers: tuple[Movers, ...]
    actions: tuple[Action, ...]  # within the game's bounds
    result: TimeStep


class MatchLoop(NamedTuple):
    runtime: EnvRuntime
    opening_moves: int

    def play(self, job: Job) -> tuple[JobResult, Array, Violations]:
        """How each game ended, the length of the longest, and the game's contract violations."""
        end = jax.lax.while_loop(
            lambda now: self.is_running(job, now),
            lambda now: self.step(job, now)[0],
            self.start(job),
        )
        return JobResult.of(end), end.steps, end.violations

    def is_running(self, job: Job, now: MatchState) -> Any:
        return now.playing.any() & (now.steps < job.max_steps)

    def start(self, job: Job) -> MatchState:
        runtime, envs = self.runtime.on_device(job.device), len(job.used)
        started = runtime.vector_env().reset(job.used, jax.random.split(as_key(job.key))[0])
        rollout = initial_state(started, job.player_of_seat, jnp.full(envs, self.opening_moves), 0)
        rollout = seat_players(rollout, job.players)
        found = runtime.violations(
            rollout.movers, rollout.returns[..., None], rollout.movers, job.used
        )
        violations, hashes = jax.tree.map(jnp.zeros_like, found), jnp.zeros((envs, 2), "u4")
        return MatchState(rollout, job.used, jnp.zeros((), int), violations, hashes)

    def step(self, job: Job, now: MatchState) -> tuple[MatchState, Frame]:
        runtime, before = self.runtime.on_device(job.device), now.rollout
        key = jax.random.fold_in(jax.random.split(as_key(job.key))[1], now.steps)
        after, result, choices = play_move(runtime, job.players, before, now.playing, key)
        after = after._replace(returns=where_rows(now.playing, after.returns, before.returns))
        playing = now.playing & ~(result.terminated | result.truncated)
        frame = Frame(now.playing, before.movers, tuple(each.action for each in choices), result)
        found = runtime.violations(
            before.movers, after.returns[..., None], final_movers(result), now.playing
        )
        violations = jax.tree.map(jnp.maximum, now.violations, found)
        is_hashed = jnp.stack([now.playing & (before.opening > 0), now.playing], axis=1)
        hashes = jnp.where(is_hashed, _mix(now.hashes + _hash(frame)[:, None]), now.hashes)
        return MatchState(after, playing, now.steps + 1, violations, hashes), frame


def _hash(frame: Frame) -> UInt32[Array, " envs"]:
    """A hash of the actions that each game took in one step."""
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
