"""A person at the keyboard."""

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from sparring.nets.distributions import Action
from sparring.players.contract import Memory, Player, View


class HumanPlayer(Player):
    """Plays the action that the person has just picked from a list."""

    action: int

    def choose(self, memory: Memory, view: View, key: PRNGKeyArray) -> tuple[Memory, Action, None]:
        rows, space = len(view.seat), view.role.action
        discrete = jnp.full((rows, len(space.branches)), self.action, int)
        return memory, Action(discrete, jnp.zeros((rows, len(space.bounds)))), None
