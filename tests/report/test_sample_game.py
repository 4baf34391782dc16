"""The report's sample game says that it is seen from seat 0, and so it is."""

import jax.numpy as jnp
import pytest

from sparring.core.spaces import EnvSpec
from sparring.players import RANDOM
from sparring.report.participants import Participant
from sparring.report.sample_game import play_sample_game
from sparring.rollout.runtime import EnvRuntime
from tests.probes import Probe, _movers, _role


class Secretive(Probe):
    """Seat 1 moves first and sees 777. Then seat 0 moves, and sees 333."""

    length = 2

    def __init__(self, perfect_information):
        roles = (_role(range(2), 1, 2),)
        self.spec = EnvSpec(roles=roles, perfect_information=perfect_information)

    def movers(self, state):
        is_first = state.clock == 0
        return (_movers(self.spec.roles[0], is_first, jnp.where(is_first, 777, 333)),)

    def play(self, state, actions):
        return jnp.zeros(2), 0


@pytest.mark.parametrize("is_open", [False, True])
def test_another_seats_view_and_secret_moves_are_not_shown(is_open):
    with EnvRuntime(Secretive(is_open)) as runtime:
        sample = play_sample_game(runtime, Participant("random", "random", "anchor", RANDOM), 10)
    text = str(sample.frames)
    assert "333" in text and "seat 0 plays" in text and "777" not in text
    assert ("seat 1 plays" in text) == is_open
