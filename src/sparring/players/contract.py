"""The contract that every player follows."""

import abc
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from sparring.agents.policy import Legal
from sparring.agents.records import Movers, Observation
from sparring.agents.weights import Arrays, PolicySpec
from sparring.core.spaces import Role
from sparring.nets.distributions import Action
from sparring.search.contract import Simulator

Memory = Any  # any tree of arrays that have the rows on their first axis
Probabilities = Float[Array, "rows choices"]  # of the discrete actions, branch after branch
# (role, movers, each row's bot number, whether it is that bot's first move, key) -> actions
CallBots = Callable[[Role, Movers, Array, Array, PRNGKeyArray], Action]


class View(NamedTuple):
    """What a player is shown. Each row is one seat of one game, and all rows have one role."""

    role: Role
    seat: Int[Array, " rows"]
    obs: Observation
    legal: Legal
    active: Bool[Array, " rows"]  # where the player's action will be played; it may skip the rest
    call_bots: CallBots | None = None  # for a player that has `bots`


class Player(eqx.Module):
    """Chooses moves for a batch of rows, inside a compiled program.

    A player is a pytree, so players that differ only in their leaves share a program. A leaf that
    is a string names a scripted bot, and reaches `choose` as that bot's number.
    """

    plans: ClassVar[bool] = False  # its games go a step at a time, with `plan` before each
    has_probabilities: ClassVar[bool] = False
    key_stream: ClassVar[int] = 0  # which of a move's random streams it is given

    def start(self, rows: int) -> Memory:
        """Its memory at the start of a game."""
        return jnp.zeros((rows, 0))

    def plan(
        self, simulator: Simulator, moving: Bool[np.ndarray, " games"], rng: np.random.Generator
    ) -> "Player":
        """Look ahead, outside the compiled program. The player returned makes the next move."""
        return self

    @property
    def cost(self) -> int:
        """About how many steps of a game it spends on one move."""
        return 1

    @abc.abstractmethod
    def choose(
        self, memory: Memory, view: View, key: PRNGKeyArray
    ) -> tuple[Memory, Action, Probabilities | None]:
        """The next memory, the actions, and their probabilities if it `has_probabilities`.

        Continuous actions span their bounds on [-1, 1]. A deterministic player takes the action
        that its probabilities rank first.
        """

    @property
    def deterministic(self) -> bool:
        """False if it is known to sample its moves. Otherwise its games may be exact repeats."""
        return False

    @property
    def bots(self) -> tuple[str, ...]:
        """The scripted bots that it calls in Python."""
        return tuple(leaf for leaf in jax.tree.leaves(self) if isinstance(leaf, str))

    def at_temperature(self, temperature: ArrayLike) -> Self:
        """Itself, unless it has a temperature to change."""
        return self

    def snapshot(self) -> tuple[PolicySpec, Arrays] | None:
        """What must be stored to load it again. None if its name is enough."""
        return None
