"""One game that goes a step at a time, with a person in one seat and an agent in the rest."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from sparring.agents.keys import as_key, key_data
from sparring.agents.policy import Memory, Policies
from sparring.agents.records import NOBODY
from sparring.agents.rows import where_rows
from sparring.agents.weights import from_arrays
from sparring.core.errors import UsageError
from sparring.core.spaces import Role
from sparring.judge.arena import Player
from sparring.nets.distributions import Action, random_action, within_bounds
from sparring.rollout.tables import Tables, Turn, move, seated
from sparring.rollout.venue import NO_BOT, Venue


class Move(NamedTuple):
    seat: int
    name: str


class LiveGame:
    """With `person` None, the agent has every seat."""

    def __init__(
        self, venue: Venue, agent: Player, person: int | None, seed: int, max_steps: int
    ) -> None:
        for role in venue.spec.roles:
            if person in role.seats and not _is_one_choice(role):
                raise UsageError(
                    f"Seat {person} has continuous or several actions a move, and a person can "
                    "only choose from one list. Measure the agent with `sparring eval` instead."
                )
        self.spec, self.person = venue.spec, person
        self.steps, self.ended = 0, False
        self._venue, self._seed, self._max_steps = venue, seed, max_steps
        self._policies: Policies = {}
        if agent.blueprint and agent.weights:
            self._policies = jax.device_put(from_arrays(agent.blueprint.template, agent.weights))
        self._step = jax.jit(functools.partial(_step, venue, agent.temperature, agent.bot))
        memory_size = max([1, *(policy.memory_size for policy in self._policies.values())])
        is_person = np.array([[seat == person for seat in range(venue.spec.seats)]], np.int32)
        dealt = jax.jit(venue.dealer().start)(np.ones(1, bool), as_key(key_data("deal", seed)))
        self._keep(seated(dealt, jnp.asarray(is_person), jnp.zeros(1, int), memory_size))

    @property
    def is_over(self) -> bool:
        return self.ended or self.steps >= self._max_steps

    @property
    def returns(self) -> np.ndarray:
        return self._now.returns

    def picture(self, seat: int) -> str | None:
        return self._venue.render(self._now.state, seat)

    def observation(self, seat: int) -> dict[str, np.ndarray]:
        """Empty unless `seat` is to move."""
        return view.obs if (view := self._view(seat)) else {}

    def legal_moves(self) -> dict[int, str]:
        """The person's, by action. Empty unless it is their turn."""
        view = self._view(self.person)
        actions = np.flatnonzero(view.legal).tolist() if view else []
        names = self._venue.action_names(self._now.state, self.person or 0, actions)
        return dict(zip(actions, names, strict=True))

    def step(self, action: int = 0) -> list[Move]:
        """Returns the agent's moves. `action` counts only on the person's turn."""
        key = as_key(key_data("play", self._seed, self.steps))
        tables, ended, actions = self._step(self._policies, self._tables, np.int32(action), key)
        moves = [
            Move(seat, self._name(seat, role, _row(_row(taken, 0), at)))
            for role, movers, taken in zip(self.spec.roles, self._now.movers, actions, strict=True)
            for at, seat in enumerate(movers.seat.tolist())
            if seat not in (NOBODY, self.person)
        ]
        self._keep(tables)
        self.steps, self.ended = self.steps + 1, bool(ended)
        return moves

    def _keep(self, tables: Tables) -> None:
        self._tables, self._now = tables, _row(tables, 0)
        self._venue.raise_fault()

    def _view(self, seat: int | None) -> Any:
        for movers in self._now.movers:
            if seat in (seats := movers.seat.tolist()):
                return _row(movers, seats.index(seat))
        return None

    def _name(self, seat: int, role: Role, action: Action) -> str:
        if _is_one_choice(role):
            return self._venue.action_names(self._now.state, seat, [int(action.discrete[0])])[0]
        return ", ".join([*map(str, action.discrete), *(f"{x:.3g}" for x in action.continuous)])


def _step(
    venue: Venue,
    temperature: float,
    bot: str | None,
    policies: Policies,
    tables: Tables,
    typed: Array,
    key: Array,
) -> tuple[Tables, Array, tuple[Action, ...]]:
    def choose(role: Role, turn: Turn, key: PRNGKeyArray) -> tuple[Memory, Action, Action]:
        if policies:
            memory, distribution = policies[role.name](turn.memory, *turn.movers[1:])
            action = distribution.sample(key, temperature)
        else:
            memory, action = turn.memory, random_action(role.action, turn.movers.legal, key)
        if bot:
            bots = jnp.where(turn.player == 1, NO_BOT, venue.bot_number(bot))
            memory, action = venue.with_bots(0, role, turn, bots, (memory, action), key)
        persons = action._replace(discrete=jnp.full_like(action.discrete, typed))
        action = where_rows(turn.player == 1, persons, action)
        return memory, action, within_bounds(role.action, action)

    tables, result, actions = move(venue.dealer(), tables, choose, key)
    return tables, (result.terminated | result.truncated)[0], actions


def _row(tree: Any, index: int) -> Any:
    return jax.tree.map(lambda leaf: leaf[index], jax.device_get(tree))


def _is_one_choice(role: Role) -> bool:
    return len(role.action.branches) == 1 and not role.action.bounds
