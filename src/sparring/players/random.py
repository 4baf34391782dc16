"""Uniformly random play."""

from typing import ClassVar

from jaxtyping import PRNGKeyArray

from sparring.nets.distributions import Action, Distribution, random_action
from sparring.players.contract import Memory, Player, Probabilities, View
from sparring.players.network import probabilities


class RandomPlayer(Player):
    has_probabilities: ClassVar[bool] = True
    key_stream: ClassVar[int] = 1

    def choose(
        self, memory: Memory, view: View, key: PRNGKeyArray
    ) -> tuple[Memory, Action, Probabilities]:
        space = view.role.action
        action = random_action(space, view.legal, key)
        return memory, action, probabilities(Distribution.uniform(space, view.legal))


RANDOM = RandomPlayer()
