"""One game that goes a step at a time, with a person in one seat and an agent in the rest."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from sparring.agents.keys import as_key, key_data
from sparring.agents.records import NOBODY
from sparring.core.errors import UsageError
from sparring.core.spaces import EnvSpec, Role
from sparring.players import HumanPlayer, Player, SearchPlayer
from sparring.players.seating import as_arrays
from sparring.rollout.play import Choices, plan_moves, play_move, seat_players
from sparring.rollout.runtime import EnvRuntime
from sparring.rollout.state import RolloutState, initial_state
from sparring.search.contract import Analysis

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
    # Every legal move with its probability, if the player has probabilities.
    options: tuple[Option, ...] = ()


def playable_seats(spec: EnvSpec) -> list[int]:
    """The seats that a person can take: those where a move is one choice from a list."""
    return sorted(seat for role in spec.roles if _is_one_choice(role) for seat in role.seats)


class LiveGame:
    """With `person` None, the agent has every seat.

    Hidden information is filtered here, so that no display can leak it. A `viewer` is a seat that
    the agent plays, and the game is shown as a person in that seat would see it.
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
        self._reset = jax.jit(runtime.vector_env().reset)
        self._step = jax.jit(functools.partial(_step, runtime))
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
        started = self._reset(np.ones(1, bool), as_key(key_data("deal", seed)))
        self._set_state(initial_state(started, jnp.asarray(is_person), jnp.zeros(1, int), 0))
        self._public_moves, self._safe_render, self._describes_moves = self._runtime.visibility()
        # True if the game has a picture, and it may show more than the person's seat can see.
        self.hides_picture = (self._has_hidden_information and not self._safe_render) and bool(
            self._runtime.render(self._now.state, person or 0) or self._runtime.image()
        )
        self._history = self._chance()
        self.set_agent(agent)

    def set_agent(self, agent: Player) -> None:
        """The agent takes over with a fresh memory. This compiles, so that no move has to."""
        self.agent = agent
        self._on_device = jax.device_put(as_arrays(agent, self._runtime.bots))
        self._set_state(seat_players(self._rollout, self._players(0)))
        self._step.lower(*self._step_arguments(0, playing=False)).compile()

    @property
    def is_over(self) -> bool:
        return self.ended or self.steps >= self._max_steps

    @property
    def returns(self) -> np.ndarray:
        return self._now.returns

    @property
    def hides_probabilities(self) -> bool:
        """The agent's probabilities would reveal what it sees, such as its cards."""
        return self._has_hidden_information and not self.is_over

    @property
    def hides_moves(self) -> bool:
        """Whether all of the agent's moves are held back until the end."""
        return self.hides_probabilities and not (self._public_moves or self._describes_moves)

    @property
    def has_secret_moves(self) -> bool:
        return self.hides_moves or (self.hides_probabilities and self._describes_moves)

    @property
    def has_own_words(self) -> bool:
        """Whether the game's author worded its moves, so that they may not follow "plays"."""
        return self._describes_moves or any(role.action.names for role in self.spec.roles)

    def picture(self, seat: int) -> str | None:
        if self._has_hidden_information and not (self._safe_render and seat == self._viewer):
            return None
        return self._runtime.render(self._now.state, seat)

    def image(self) -> str | None:
        """A PNG in base64, if the game was created to render images."""
        return (
            None
            if self._has_hidden_information and not self._safe_render
            else self._runtime.image()
        )

    def observation(self, seat: int) -> dict[str, np.ndarray]:
        """Empty unless `seat` is to move."""
        if self._has_hidden_information and seat != self._viewer:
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

    def allows(self, player: Player) -> bool:
        try:
            self._runtime.require_fit(player)
        except UsageError:
            return False
        return True

    def analyse(self, player: SearchPlayer) -> Analysis:
        """Search the position as it stands. The game is unchanged."""
        simulator = self._runtime.simulator(self._rollout.state, self._rollout.movers)
        rng = np.random.default_rng(key_data("advice", self._seed, self.steps))
        return player.search(simulator, np.zeros(1, int), rng)

    def step(self, action: int = 0) -> list[Move]:
        """Returns what the person sees of others' moves. `action` counts only on their turn."""
        # A Python game changes in place, and can name a move only before it is made.
        names = {seat: self._as_seen(seat) for seat in playable_seats(self.spec)}
        rollout, ended, choices = self._step(*self._step_arguments(action))
        before, self.ended = self._now.movers, bool(ended)
        self._set_state(rollout)
        moves = [
            self._move(seat, _row(_row(chosen, 0), at), names.get(seat))
            for movers, chosen in zip(before, choices, strict=True)
            for at, seat in enumerate(movers.seat.tolist())
            if seat != NOBODY
        ]
        moves = [move for move in moves if move.name]  # a secret move has no name
        moves = sorted(moves, key=lambda move: move.seat != self.person) + self._chance()
        self._history += moves
        self.steps += 1
        return [move for move in self._visible(moves) if move.seat != self.person]

    @property
    def _has_hidden_information(self) -> bool:
        return self._viewer is not None and not self.spec.perfect_information

    def _visible(self, moves: list[Move]) -> list[Move]:
        if self.hides_moves:
            return [move for move in moves if move.seat in (self._viewer, CHANCE)]
        if self.hides_probabilities:
            return [move._replace(options=()) for move in moves]
        return list(moves)

    def _chance(self) -> list[Move]:
        return [Move(self.steps, CHANCE, name) for name in self._runtime.chance_outcomes()]

    def _players(self, action: int) -> tuple[Player, Player]:
        return self._on_device, HumanPlayer(int(action))

    def _step_arguments(self, action: int, playing: bool = True) -> tuple[Any, ...]:
        seed, rollout = (self._seed, self.steps), self._rollout
        players = plan_moves(
            self._runtime, self._players(action), rollout, np.array([playing]), seed
        )
        return players, rollout, as_key(key_data("play", *seed))

    def _set_state(self, rollout: RolloutState) -> None:
        # As NumPy arrays, a reset's result and a step's have the same types, so one program serves.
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
        if self._describes_moves and not self.spec.role_of(seat).action.names:
            told = self._runtime.describe_moves(seat, actions, seat)
            if len(set(filter(None, told))) == len(told):  # or nobody could choose among them
                names = list(map(str, told))
        return dict(zip(actions, names, strict=True))

    def _as_seen(self, seat: int) -> dict[int, str]:
        """The seat's legal moves as the viewer would see them. A secret one is empty."""
        names = self._legal(seat)
        if not (names and self._describes_moves) or self._viewer in (None, seat):
            return names
        told = self._runtime.describe_moves(seat, list(names), self._viewer or 0)
        return {action: text or "" for action, text in zip(names, told, strict=True)}

    def _move(self, seat: int, choice: Choices, names: dict[int, str] | None) -> Move:
        discrete, continuous = choice.action
        if not names:
            numbers = [*map(str, discrete), *(f"{x:.3g}" for x in continuous)]
            return Move(self.steps, seat, ", ".join(numbers))
        action, probabilities = int(discrete[0]), choice.probabilities[self._now.players[seat]]
        if probabilities is None:
            return Move(self.steps, seat, names[action], action)
        options = (Option(at, name, float(probabilities[at])) for at, name in names.items() if name)
        return Move(self.steps, seat, names[action], action, tuple(options))


def _step(
    runtime: EnvRuntime, players: tuple[Player, ...], rollout: RolloutState, key: Array
) -> tuple[RolloutState, Array, tuple[Choices, ...]]:
    rollout, result, choices = play_move(runtime, players, rollout, jnp.ones(1, bool), key)
    return rollout, (result.terminated | result.truncated)[0], choices


def _row(tree: Any, index: int) -> Any:
    return jax.tree.map(lambda leaf: leaf[index], jax.device_get(tree))


def _is_one_choice(role: Role) -> bool:
    return len(role.action.branches) == 1 and not role.action.bounds
