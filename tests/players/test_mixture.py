import numpy as np
import pytest

from sparring.agents.mixture import mixed
from sparring.core.errors import UsageError
from sparring.players.agent import Agent
from tests.circular import POLICY_SPEC, ROCK, SCISSORS, always


@pytest.fixture(scope="module")
def agent():
    return Agent(POLICY_SPEC, mixed([always(ROCK).weights, always(SCISSORS).weights], [1, 3]))


def test_a_mixture_draws_by_its_shares_and_keeps_its_network_for_the_game(agent):
    obs = np.ones((2048, 1))
    probs, memory = agent.probs(obs)
    assert probs.mean(0) == pytest.approx([0.25, 0, 0.75], abs=0.05)
    assert (agent.act(obs, memory=memory)[0] == probs.argmax(1)).all()
    assert (agent.probs(obs)[0] != probs).any()


def test_a_mixture_has_no_value(agent):
    with pytest.raises(UsageError, match="mixture, which has no value"):
        agent.value(np.ones((1, 1)))
