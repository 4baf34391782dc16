import numpy as np
import pytest

from sparring.core.spaces import EnvSpec
from sparring.envs.inference import RandomPlay, infer_roles_and_teams
from tests import probes


@pytest.mark.parametrize("scale", [1, 1e-6, 1e-12])
@pytest.mark.parametrize(
    ("returns", "kind"), [([[1, -1], [-1, 1]], "competitive"), ([[1, 0], [0, 1], [2, 2]], "mixed")]
)
def test_a_games_kind_does_not_depend_on_the_unit_of_its_rewards(returns, kind, scale):
    declared = EnvSpec(roles=(probes._role(range(2), 1, 2),))
    played = RandomPlay([np.array([game]) * scale for game in returns * 4], [])
    assert infer_roles_and_teams(declared, ["player_0", "player_1"], played).kind == kind
