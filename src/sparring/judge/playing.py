"""One batch of a match's games as pure functions: what the arena compiles."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.agents.keys import as_key
from sparring.agents.policy import Memory, Policies
from sparring.agents.records import Movers
from sparring.agents.rows import where_rows
from sparring.core.spaces import Role
from sparring.envs.contract import TimeStep
from sparring.nets.distributions import Action, random_action, within_bounds
from sparring.rollout.breaches import Breaches
from sparring.rollout.tables import Tables, Turn, final_movers, kept_legal, move, seated
from sparring.rollout.venue import NO_BOT, Venue


class Job(NamedTuple):
    """Pairs hold the agent's entry, then the others'."""

    policies: tuple[Policies, Policies]
    temperature: Float[Array, " 2"]
    is_random: Bool[Array, " 2"]
    bots: Int[Array, " 2"] | None  # None where neither is one
    players: Int[Array, "lanes seats"]
    used: Bool[Array, " lanes"]
    key: Int[Array, " 2"]
    bank: Int[Array, ""]


class Standing(NamedTuple):
    tables: Tables
    playing: Bool[Array, " lanes"]
    steps: Int[Array, ""]
    breaches: Breaches


class Frame(NamedTuple):
    """One step of every lane."""

    playing: Bool[Array, " lanes"]
    movers: tuple[Movers, ...]
    actions: tuple[Action, ...]  # within the game's bounds
    result: TimeStep


class Rules(NamedTuple):
    venue: Venue
    opening_moves: int
    max_steps: int

    def play(self, job: Job) -> tuple[Array, Array, Breaches]:
        """Each lane's returns by seat, the steps of the longest game, and the game's breaches."""
        end = jax.lax.while_loop(self.goes_on, lambda now: self.step(job, now)[0], self.begin(job))
        return end.tables.returns, end.steps, end.breaches

    def goes_on(self, now: Standing) -> Any:
        return now.playing.any() & (now.steps < self.max_steps)

    def begin(self, job: Job) -> Standing:
        sizes = [policy.memory_size for each in job.policies for policy in each.values()]
        tables = seated(
            self.venue.dealer(job.bank).start(job.used, jax.random.split(as_key(job.key))[0]),
            job.players,
            jnp.full(len(job.used), self.opening_moves),
            max(*sizes, int(job.bots is not None)),
        )
        found = self.venue.breaches(
            tables.movers, tables.returns[..., None], tables.movers, job.used
        )
        return Standing(tables, job.used, jnp.zeros((), int), jax.tree.map(jnp.zeros_like, found))

    def step(self, job: Job, now: Standing) -> tuple[Standing, Frame]:
        spec = self.venue.spec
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
                memory, action = self.venue.with_bots(
                    job.bank, role, turn, bots, (memory, action), jax.random.fold_in(key, 2)
                )
            return memory, action, within_bounds(role.action, action)

        key = jax.random.fold_in(jax.random.split(as_key(job.key))[1], now.steps)
        moved, result, actions = move(self.venue.dealer(job.bank), now.tables, choose, key)
        moved = moved._replace(returns=where_rows(now.playing, moved.returns, now.tables.returns))
        playing = now.playing & ~(result.terminated | result.truncated)
        frame = Frame(now.playing, now.tables.movers, actions, result)
        found = self.venue.breaches(
            now.tables.movers, moved.returns[..., None], final_movers(result), now.playing
        )
        breaches = jax.tree.map(jnp.maximum, now.breaches, found)
        return Standing(moved, playing, now.steps + 1, breaches), frame
