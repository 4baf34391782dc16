import pytest

from sparring.evaluation.round_robin import Entrant, plan_matches
from sparring.players import RANDOM
from tests.probes import ConstantReward, RepeatedTurns, Sacrifice

PARTNERS = RepeatedTurns.spec.model_copy(update={"kind": "cooperative"})


@pytest.mark.parametrize(
    ("spec", "names", "expected"),
    [
        (Sacrifice.spec, "abc", ["a b", "a c", "b c"]),
        (RepeatedTurns.spec, "ab", ["a b", "b a"]),
        (PARTNERS, "ab", ["a a", "a b", "b a", "b b"]),
        (PARTNERS, "a", ["a random"]),
        (ConstantReward().spec, "ab", ["a None", "b None"]),
    ],
)
def test_who_meets_whom_follows_from_the_sides_and_the_kind(spec, names, expected):
    planned = plan_matches(spec, [Entrant(name, RANDOM) for name in names])
    assert [f"{agent.name} {others and others.name}" for agent, others in planned] == expected
