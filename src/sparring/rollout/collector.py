"""One member's rollouts."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from sparring.agents.policy import Legal, Memory
from sparring.agents.records import NOBODY, Decisions, Observation, Trajectory
from sparring.agents.rows import from_seats, where_rows
from sparring.core.spaces import Role
from sparring.nets.distributions import Action, Distribution, Noise, draw_noise
from sparring.players.bot import NO_BOT
from sparring.players.network import sample_action
from sparring.pool.grouped import apply_by_slot
from sparring.rollout.carry_over import OpenDecisions, left_open, prepend
from sparring.rollout.checks import Violations
from sparring.rollout.config import RolloutConfig
from sparring.rollout.runtime import EnvRuntime
from sparring.rollout.seating import CURRENT, Opponents, draw_players, net_returns, scores
from sparring.rollout.state import RolloutState, Turn, final_movers, initial_state, move
from sparring.rollout.vector_env import VectorEnv

# The member's own play in one role: new memory, distribution, and the learner's extras.
Act = Callable[[Role, Memory, Observation, Legal], tuple[Memory, Distribution, Any]]


class CollectorState(NamedTuple):
    """Kept between rollouts. Every leaf has the environments on its first axis."""

    rollout: RolloutState
    carried: tuple[OpenDecisions, ...]  # by role


class EpisodeStats(NamedTuple):
    """Sums over the games that finished."""

    games: Float[Array, ""]
    returns: Float[Array, ""]  # the member's, averaged over its seats
    games_by_slot: Float[Array, " slots"]
    score_by_slot: Float[Array, " slots"]
    return_by_slot: Float[Array, " slots"]
    gain_by_slot: Float[Array, " slots"]  # the return less the mean of all sides'
    stakes: Float[Array, ""]  # the size of a seat's gain, averaged over the seats


@dataclasses.dataclass(frozen=True)
class Collector:
    runtime: EnvRuntime
    config: RolloutConfig
    memory_size: int = 0
    slots: int = 0
    self_share: float = 1.0
    team_of_seat: tuple[int, ...] | None = None  # where the learner credits teams

    def start(
        self, act: Act, offered: Int[Array, " opponents"], key: PRNGKeyArray, used: ArrayLike = True
    ) -> CollectorState:
        """Start new games. If they are not `used`, the workers keep their current ones."""
        seat_key, reset_key = jax.random.split(key)
        players, opening = self._draw_starts(offered, (self.config.envs,), seat_key)
        started = self._vector_env.reset(jnp.full(self.config.envs, used), reset_key)
        rollout = initial_state(started, players, opening, self.memory_size)

        def carried_after_rollout() -> tuple[OpenDecisions, ...]:
            trajectories, _, _ = self._play(rollout, act, None, key)
            return self._left_open(trajectories)

        shapes = jax.eval_shape(carried_after_rollout)
        # Zeros are decisions that nothing trains on.
        blank = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)
        return CollectorState(rollout, blank)

    def collect(
        self, games: CollectorState, act: Act, opponents: Opponents | None, key: PRNGKeyArray
    ) -> tuple[CollectorState, tuple[Trajectory, ...], EpisodeStats]:
        """Play `length` steps of every game. Gives one trajectory a role."""
        trajectories, rollout, episode_stats = self._play(games.rollout, act, opponents, key)
        trajectories = tuple(map(prepend, games.carried, trajectories))
        carried = self._left_open(trajectories)
        return CollectorState(rollout, carried), trajectories, episode_stats

    def violations(self, trajectories: tuple[Trajectory, ...]) -> Violations:
        """Checked once a rollout, which costs far less than once a step."""
        played = jax.tree.map(lambda leaf: leaf[-self.config.length :], trajectories)
        movers = [each.decisions.movers for each in played]
        final = [each.final for each in played if each.final is not None]
        return self.runtime.violations(movers, played[0].reward, final)

    def slots_in_play(self, games: CollectorState) -> Bool[Array, " slots"]:
        return jnp.any(games.rollout.players[..., None] == jnp.arange(self.slots), axis=(0, 1))

    @property
    def _vector_env(self) -> VectorEnv:
        return self.runtime.vector_env(autoreset=True)

    def _left_open(self, trajectories: tuple[Trajectory, ...]) -> tuple[OpenDecisions, ...]:
        by_role = zip(self.runtime.spec.roles, trajectories, strict=True)
        return tuple(left_open(*each, self.team_of_seat) for each in by_role)

    def _draw_starts(
        self, offered: Array, shape: tuple[int, ...], key: PRNGKeyArray, plays_itself: Any = True
    ) -> tuple[Array, Array]:
        player_key, share_key, length_key = jax.random.split(key, 3)
        self_share = jnp.where(plays_itself, self.self_share, 0.0)
        players = draw_players(self.runtime.spec, offered, self_share, shape, player_key)
        if not self.config.opening_moves:
            return players, jnp.zeros(shape, int)
        opening = jax.random.randint(length_key, shape, 1, self.config.opening_moves + 1)
        return players, opening * jax.random.bernoulli(share_key, self.config.opening_share, shape)

    def _draw_noise(self, envs: int, key: PRNGKeyArray) -> dict[str, Noise]:
        """For a whole rollout at once: on a CPU, a draw costs much the same whatever its size."""
        spec, noise = self.runtime.spec, {}
        for role, role_key in zip(spec.roles, jax.random.split(key, len(spec.roles)), strict=True):
            batch = (self.config.length, envs * spec.movers(role))
            size = len(role.action.bounds)
            noise[role.name] = draw_noise(role.action.branches, size, batch, role_key)
        return noise

    def _play(
        self, rollout: RolloutState, act: Act, opponents: Opponents | None, key: PRNGKeyArray
    ) -> tuple[tuple[Trajectory, ...], RolloutState, EpisodeStats]:
        def step(rollout: RolloutState, given: tuple) -> tuple[RolloutState, tuple]:
            (move_key, reset_key), (players, opening), noise = given

            def choose(
                role: Role, turn: Turn, key: PRNGKeyArray
            ) -> tuple[Memory, Action, Decisions]:
                return self._decide(
                    act, opponents, role, turn, noise[role.name], key, rollout.state
                )

            rollout, result, decisions = move(self._vector_env, rollout, choose, move_key)
            done = result.terminated | result.truncated
            truncated = result.truncated & ~result.terminated
            records = []
            for decided, final in zip(decisions, final_movers(result), strict=True):
                memory = from_seats(final.seat, rollout.memory)
                ending = (result.reward, result.alive, result.terminated, truncated)
                finals = (final, memory) if self.runtime.spec.truncates else (None, None)
                record = Trajectory(decided, *ending, *finals)
                records.append(record._replace(cut_off=result.cut_off))

            def replace_finished() -> RolloutState:
                started = self._vector_env.next_games(rollout.state, len(done), reset_key)
                fresh = initial_state(started, players, opening, self.memory_size)
                return where_rows(done, fresh, rollout)

            outcome = (done, rollout.players, rollout.returns)
            following = jax.lax.cond(done.any(), replace_finished, lambda: rollout)
            return following, (tuple(records), outcome)

        start_key, step_key, noise_key = jax.random.split(key, 3)
        offered = jnp.zeros(0, int) if opponents is None else opponents.offered
        plays_itself = opponents is None or opponents.plays_itself
        shape = (self.config.length, len(rollout.players))
        starts = self._draw_starts(offered, shape, start_key, plays_itself)
        keys = jax.random.split(step_key, (self.config.length, 2))
        noise = self._draw_noise(len(rollout.players), noise_key)
        rollout, (trajectories, outcomes) = jax.lax.scan(step, rollout, (keys, starts, noise))
        return trajectories, rollout, self._episode_stats(*outcomes)

    def _decide(
        self,
        act: Act,
        opponents: Opponents | None,
        role: Role,
        turn: Turn,
        noise: Noise,
        key: PRNGKeyArray,
        state: Any,
    ) -> tuple[Memory, Action, Decisions]:
        seat, obs, legal = turn.movers
        memory, distribution, extras = act(role, turn.memory, obs, legal)
        is_own = turn.player == CURRENT
        if opponents is not None:
            theirs = apply_by_slot(
                lambda policy, rows: policy(*rows),
                opponents.policies[role.name],
                jnp.where(seat == NOBODY, CURRENT, turn.player),
                (turn.memory, obs, legal),
            )
            own_or_padding = is_own | (seat == NOBODY)
            memory, distribution = where_rows(own_or_padding, (memory, distribution), theirs)
        if self.config.opening_moves:
            uniform = Distribution.uniform(role.action, legal)
            distribution = where_rows(turn.at_random, uniform, distribution)
        action = sample_action(distribution, legal, noise)
        is_chosen = (seat != NOBODY) & ~turn.at_random
        if opponents is not None and opponents.bots is not None:
            bots = jnp.where(is_chosen & ~is_own, opponents.bots[turn.player], NO_BOT)
            # A bot's memory only marks that it has moved.
            is_first = turn.memory[:, 0] == 0
            scripted = self.runtime.call_bots(role, turn.movers, bots, is_first, key, state)
            memory, action = where_rows(
                bots != NO_BOT, (jnp.ones_like(memory), scripted), (memory, action)
            )
        trainable = is_own & is_chosen
        log_prob = distribution.log_prob(action)
        decisions = Decisions(turn.movers, turn.memory, action, log_prob, extras, trainable)
        return memory, action, decisions

    def _episode_stats(self, done: Array, players: Array, returns: Array) -> EpisodeStats:
        own = players == CURRENT
        own_return = returns.mean(-1, where=own)
        own_score = scores(self.runtime.spec, returns).mean(-1, where=own)
        gains = net_returns(self.runtime.spec, returns)
        met = done[..., None] & jnp.any(players[..., None] == jnp.arange(self.slots), axis=-2)
        return EpisodeStats(
            done.sum(dtype=float),
            own_return.sum(where=done),
            met.sum((0, 1), dtype=float),
            jnp.sum(met * own_score[..., None], (0, 1)),
            jnp.sum(jnp.where(met, own_return[..., None], 0), (0, 1)),
            jnp.sum(jnp.where(met, gains.mean(-1, where=own)[..., None], 0), (0, 1)),
            abs(gains).mean(-1).sum(where=done),
        )
