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
from sparring.core.spaces import EnvSpec, Role
from sparring.evaluation.arena import Player
from sparring.nets.distributions import Action, Distribution, random_action, within_bounds
from sparring.rollout.runtime import NO_BOT, EnvRuntime
from sparring.rollout.state import RolloutState, Turn, initial_state, move

CHANCE = -1  # in place of a seat


class Option(NamedTuple):
    action: int
    name: str
    probability: float


class Move(NamedTuple):
    step: int  # how many came before it
    seat: int
    name: str
    action: int | None = None  # None where a move is not one choice from a list
    # Every legal move, with its chance of being drawn; for a greedy agent, the network's own
    # probability. A bot has none.
    options: tuple[Option, ...] = ()


class Choice(NamedTuple):
    action: Action  # within the game's bounds
    log_probs: tuple[Array, ...]  # one a branch


def playable_seats(spec: EnvSpec) -> list[int]:
    """Those in which a move is one choice from a list."""
    return sorted(seat for role in spec.roles if _is_one_choice(role) for seat in role.seats)


class LiveGame:
    """With `person` None, the agent has every seat.

    Whatever could betray another seat is kept from the person here, and not by each display. A
    `viewer` is a seat that the agent plays, and from which the game is watched on the same terms.
    """

    def __init__(
        self,
        runtime: EnvRuntime,
        agent: Player,
        person: int | None,
        seed: int,
        max_steps: int,
        viewer: int | None = None,
    ) -> None:
        self._watched = viewer
        self.spec, self._runtime, self._max_steps = runtime.spec, runtime, max_steps
        self._deal = jax.jit(runtime.vector_env().reset)
        self._step = jax.jit(functools.partial(_step, runtime), static_argnums=0)
        self.restart(agent, person, seed)

    def restart(self, agent: Player, person: int | None, seed: int) -> None:
        """Begin another game, with the programs that are already compiled."""
        if person is not None and person not in playable_seats(self.spec):
            raise UsageError(
                f"Seat {person} has continuous or several actions a move, and a person can "
                "only choose from one list. Measure the agent with `sparring eval` instead."
            )
        self.person, self._seed = person, seed
        self._viewer = self._watched if person is None else person
        self.steps, self.ended = 0, False
        is_person = np.array([[seat == person for seat in range(self.spec.seats)]], np.int32)
        started = self._deal(np.ones(1, bool), as_key(key_data("deal", seed)))
        self._keep(initial_state(started, jnp.asarray(is_person), jnp.zeros(1, int), 1))
        self._public_moves, self._safe_render = self._runtime.visibility()
        # Whether the game has one, which may show more than the person's seat can see.
        self.hides_picture = (self._has_secrets and not self._safe_render) and bool(
            self._runtime.render(self._now.state, person or 0) or self._runtime.image()
        )
        self._history = self._chance()
        self.set_agent(agent)

    def set_agent(self, agent: Player) -> None:
        """It takes over with a blank memory. Compiling is done here, so that no move waits."""
        self.agent = agent
        self._policies: Policies = {}
        if agent.policy_spec and agent.weights:
            self._policies = jax.device_put(from_arrays(agent.policy_spec.template, agent.weights))
        size = max([1, *(policy.memory_size for policy in self._policies.values())])
        self._keep(self._rollout._replace(memory=jnp.zeros((1, self.spec.seats, size))))
        self._step.lower(*self._step_arguments(0)).compile()

    @property
    def is_over(self) -> bool:
        return self.ended or self.steps >= self._max_steps

    @property
    def returns(self) -> np.ndarray:
        return self._now.returns

    @property
    def hides_probabilities(self) -> bool:
        """They would betray a hand of cards."""
        return self._has_secrets and not self.is_over

    @property
    def hides_moves(self) -> bool:
        return self.hides_probabilities and not self._public_moves

    def picture(self, seat: int) -> str | None:
        if self._has_secrets and not (self._safe_render and seat == self._viewer):
            return None
        return self._runtime.render(self._now.state, seat)

    def image(self) -> str | None:
        """A PNG in base64, if the game was made to paint itself."""
        return None if self._has_secrets and not self._safe_render else self._runtime.image()

    def observation(self, seat: int) -> dict[str, np.ndarray]:
        """Empty unless `seat` is to move."""
        if self._has_secrets and seat != self._viewer:
            return {}
        return view.obs if (view := self._view(seat)) else {}

    def history(self) -> list[Move]:
        """Every seat's moves and the public chance outcomes, as far as the person may know them."""
        return self._visible(self._history)

    def end_reason(self) -> str | None:
        return self._runtime.end_reason(self._now.state, self.person or 0) if self.ended else None

    def legal_moves(self) -> dict[int, str]:
        """The person's, by action. Empty unless it is their turn."""
        return {} if self.person is None or self.is_over else self._legal(self.person)

    def step(self, action: int = 0) -> list[Move]:
        """Returns what the person sees of others' moves. `action` counts only on their turn."""
        # A Python game changes in place, and can name a move only before it is made.
        names = {seat: self._legal(seat) for seat in playable_seats(self.spec)}
        rollout, ended, choices = self._step(*self._step_arguments(action))
        before, self.ended = self._now.movers, bool(ended)
        self._keep(rollout)
        moves = [
            self._move(seat, _row(_row(chosen, 0), at), names.get(seat))
            for movers, chosen in zip(before, choices, strict=True)
            for at, seat in enumerate(movers.seat.tolist())
            if seat != NOBODY
        ]
        moves = sorted(moves, key=lambda move: move.seat != self.person) + self._chance()
        self._history += moves
        self.steps += 1
        return [move for move in self._visible(moves) if move.seat != self.person]

    @property
    def _has_secrets(self) -> bool:
        return self._viewer is not None and not self.spec.perfect_information

    def _visible(self, moves: list[Move]) -> list[Move]:
        if self.hides_moves:
            return [move for move in moves if move.seat in (self._viewer, CHANCE)]
        if self.hides_probabilities:
            return [move._replace(options=()) for move in moves]
        return list(moves)

    def _chance(self) -> list[Move]:
        return [Move(self.steps, CHANCE, name) for name in self._runtime.chance_outcomes()]

    def _step_arguments(self, action: int) -> tuple[Any, ...]:
        key = as_key(key_data("play", self._seed, self.steps))
        temperature = np.float32(self.agent.temperature)
        return self.agent.bot, self._policies, temperature, self._rollout, np.int32(action), key

    def _keep(self, rollout: RolloutState) -> None:
        # On the host, a deal and a step's result have the same types, and so need one program.
        self._rollout = jax.device_get(rollout)
        self._now = now = _row(self._rollout, 0)
        # A game that is over need not have anybody to move.
        movers = None if self.ended else now.movers
        self._runtime.raise_error(self._runtime.violations(movers, now.returns[:, None]))

    def _view(self, seat: int) -> Any:
        for movers in self._now.movers:
            if seat in (seats := movers.seat.tolist()):
                return _row(movers, seats.index(seat))
        return None

    def _legal(self, seat: int) -> dict[int, str]:
        if not (view := self._view(seat)):
            return {}
        actions = np.flatnonzero(view.legal).tolist()
        names = self._runtime.action_names(self._now.state, seat, actions)
        return dict(zip(actions, names, strict=True))

    def _move(self, seat: int, choice: Choice, names: dict[int, str] | None) -> Move:
        discrete, continuous = choice.action
        if not names:
            numbers = [*map(str, discrete), *(f"{x:.3g}" for x in continuous)]
            return Move(self.steps, seat, ", ".join(numbers))
        action = int(discrete[0])
        if self.agent.bot or seat == self.person:
            return Move(self.steps, seat, names[action], action)
        logits = choice.log_probs[0][list(names)].astype(float) / (self.agent.temperature or 1)
        weights = np.exp(logits - logits.max())
        options = map(Option, names, names.values(), (weights / weights.sum()).tolist())
        return Move(self.steps, seat, names[action], action, tuple(options))


def _step(
    runtime: EnvRuntime,
    bot: str | None,
    policies: Policies,
    temperature: Array,
    rollout: RolloutState,
    typed: Array,
    key: Array,
) -> tuple[RolloutState, Array, tuple[Choice, ...]]:
    def choose(role: Role, turn: Turn, key: PRNGKeyArray) -> tuple[Memory, Action, Choice]:
        if policies:
            memory, distribution = policies[role.name](turn.memory, *turn.movers[1:])
            action = distribution.sample(key, temperature)
        else:
            distribution = Distribution.uniform(role.action, turn.movers.legal)
            memory, action = turn.memory, random_action(role.action, turn.movers.legal, key)
        if bot:
            bots = jnp.where(turn.player == 1, NO_BOT, runtime.bot_number(bot))
            memory, action = runtime.with_bots(0, role, turn, bots, (memory, action), key)
        persons = action._replace(discrete=jnp.full_like(action.discrete, typed))
        action = where_rows(turn.player == 1, persons, action)
        return memory, action, Choice(within_bounds(role.action, action), distribution.log_probs)

    rollout, result, choices = move(runtime.vector_env(), rollout, choose, key)
    return rollout, (result.terminated | result.truncated)[0], choices


def _row(tree: Any, index: int) -> Any:
    return jax.tree.map(lambda leaf: leaf[index], jax.device_get(tree))


def _is_one_choice(role: Role) -> bool:
    return len(role.action.branches) == 1 and not role.action.bounds
