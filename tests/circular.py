"""Rock-paper-scissors, in which strength goes in a circle and the best mixture is known."""

import jax.numpy as jnp
import numpy as np

from sparring.agents.weights import PolicySpec
from sparring.core.spaces import EnvSpec
from sparring.nets.config import NetworkConfig
from sparring.players import NetworkPlayer
from tests.probes import Probe, _movers, _role

ROCK, PAPER, SCISSORS = range(3)


class RockPaperScissors(Probe):
    """A win pays 1, and rock's win pays `rock`. The Nash mixture is in the ratio 1, `rock`, 1."""

    length = 1
    spec = EnvSpec(roles=(_role(range(2), 1, 3),), simultaneous=True, truncates=False)

    def __init__(self, rock=1.0):
        self.pays = np.array([[0, -1, rock], [1, 0, -1], [-rock, 1, 0]], np.float32)
        if rock != 1:
            self.spec = self.spec.model_copy(update={"stakes_vary": True})

    def movers(self, state):
        return (_movers(self.spec.roles[0], [0, 1], jnp.ones(2)),)

    def play(self, state, actions):
        first, second = actions[0].discrete[:, 0]
        return jnp.asarray(self.pays)[first, second] * jnp.array([1, -1]), 0


POLICY_SPEC = PolicySpec(spec=RockPaperScissors.spec, network=NetworkConfig(hidden=(16,)))


def always(move):
    bias = 50 * np.eye(3, dtype="f4")[move]
    return NetworkPlayer.of(POLICY_SPEC, POLICY_SPEC.zeros() | {"player/actor/head/bias": bias})


def rock_bot(obs, legal):
    return ROCK
