import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.rollout.seating import CURRENT, draw_players, scores
from tests.probes import QuickWinSlowLoss, RepeatedTurns, Sacrifice


@pytest.mark.parametrize(
    ("game", "returns", "expected"),
    [
        (QuickWinSlowLoss, [3, 5], [0, 1]),
        (QuickWinSlowLoss, [-2, -2], [0.5, 0.5]),
        (RepeatedTurns, [4, 1, 4], [0.5, 0, 0.5]),
        (Sacrifice, [0, 3, 1, 1], [1, 1, 0, 0]),
    ],
)
def test_a_score_is_the_sides_share_of_first_place(game, returns, expected):
    assert scores(game.spec, np.array(returns, float)).tolist() == expected


def test_a_member_takes_every_seat_or_one_while_the_others_draw_separately():
    players = draw_players(RepeatedTurns.spec, jnp.array([4, 7]), 0.25, (8000,), jax.random.key(0))
    own = np.asarray(players == CURRENT)
    assert set(own.sum(1)) == {1, 3}
    np.testing.assert_allclose(own.all(1).mean(), 0.25, atol=0.02)
    np.testing.assert_allclose(own[own.sum(1) == 1].mean(0), 1 / 3, atol=0.02)
    others = np.sort(players[own.sum(1) == 1])[:, 1:]
    assert set(others.ravel()) == {4, 7}
    np.testing.assert_allclose(np.mean(others[:, 0] != others[:, 1]), 0.5, atol=0.02)


def test_teammates_are_one_player():
    players = draw_players(Sacrifice.spec, jnp.arange(3), 0.0, (100,), jax.random.key(0))
    np.testing.assert_array_equal(players[:, ::2], players[:, 1::2])


def test_par_is_rescaled_to_a_half():
    assert [RepeatedTurns.spec.rescaled(each) for each in (0, 1 / 3, 2 / 3, 1)] == pytest.approx(
        [0, 0.5, 0.75, 1]
    )
