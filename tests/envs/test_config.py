import pytest

from sparring.core.errors import UsageError
from sparring.envs.config import EnvConfig
from tests import probes

THREE_SEATS = probes.RepeatedTurns.spec


def test_kind_and_teams_override_what_was_inferred():
    spec = EnvConfig(id="game", kind="mixed", teams=[[0, 2], [1]]).apply_to(THREE_SEATS)
    assert (spec.kind, spec.sides) == ("mixed", ((0, 2), (1,)))


def test_what_is_unset_stays_as_inferred():
    assert EnvConfig(id="game").apply_to(probes.Sacrifice.spec) == probes.Sacrifice.spec


@pytest.mark.parametrize(
    "teams", [[], [[0], [1]], [[0, 1], [1, 2]], [[0, 1], [2, 3]], [[0, 1, 2], []]]
)
def test_teams_must_partition_the_seats(teams):
    with pytest.raises(UsageError, match=r"env\.teams .* seats \[0, 1, 2\]"):
        EnvConfig(id="game", teams=teams).apply_to(THREE_SEATS)


def test_a_game_with_one_side_must_be_cooperative():
    with pytest.raises(UsageError, match="one seat"):
        EnvConfig(id="game", kind="competitive").apply_to(probes.MixedActions.spec)
    with pytest.raises(UsageError, match="one team"):
        EnvConfig(id="game", teams=[[0, 1, 2]]).apply_to(THREE_SEATS)


def test_the_game_2048_may_be_written_as_a_number():
    assert EnvConfig(id=2048).id == "2048"


def test_equal_configs_hash_alike():
    assert len({EnvConfig(id="hex", kwargs={"size": [5]}) for _ in range(2)}) == 1
