import numpy as np
import pytest

from sparring.league import League, nash_mixture

CIRCLE = [[0.5, 0, 1], [1, 0.5, 0], [0, 1, 0.5]]


def test_a_player_who_beats_all_others_is_the_whole_mixture():
    assert nash_mixture([[0, -1, -1], [1, 0, 0.1], [1, -0.1, 0]]).tolist() == [0, 1, 0]
    assert nash_mixture([[7]]).tolist() == [1]


def test_copies_share_what_one_of_them_would_get():
    twice = np.array(CIRCLE)[np.ix_([0, 0, 1, 2], [0, 0, 1, 2])]
    assert nash_mixture(twice) == pytest.approx([1 / 6, 1 / 6, 1 / 3, 1 / 3])
    assert nash_mixture(np.zeros((4, 4))).tolist() == [0.25] * 4


@pytest.mark.parametrize("scale", [1e-9, 1, 1e12])
def test_nobody_beats_the_mixture_of_a_fair_game(scale):
    rng = np.random.default_rng(0)
    for size in (2, 5, 30):
        table = rng.normal(size=(size, size))
        mixture = nash_mixture(scale * (table - table.T))
        assert mixture.sum() == pytest.approx(1) and mixture.min() >= 0
        assert (mixture @ (table - table.T)).min() > -1e-6


@pytest.mark.parametrize(
    ("payoffs", "cause"),
    [
        ([], "shape"),
        ([[1, 2]], "shape"),
        ([[1, 2], [3]], "square table"),
        ([["a"]], "numbers"),
        ([[0, np.nan], [0, 0]], r"payoffs\[0\]\[1\] is nan"),
    ],
)
def test_a_bad_table_is_refused(payoffs, cause):
    with pytest.raises(ValueError, match=cause):
        nash_mixture(payoffs)


def test_a_league_draws_the_mixture_and_evicts_whom_it_leaves_out(tmp_path):
    with League(tmp_path, sampler="nash", capacity=3, seed=0) as league:
        ids = [league.add({"w": np.zeros(1)}) for _ in range(3)]
        assert list(league.probabilities().values()) == pytest.approx([1 / 3] * 3)
        league.set_priority(ids, nash_mixture([[0, 1, 1], [-1, 0, 1], [-1, -1, 0]]))
        assert set(league.sample(50)) == {0}
        with pytest.raises(ValueError, match="Under nash"):
            league.set_priority(0, -1)
        league.add({"w": np.zeros(1)})
        assert league.probabilities() == {0: 0.5, 2: 0, 3: 0.5}


def test_a_pool_draws_the_mixture():
    from sparring.pool import Pool

    pool = Pool.empty(np.zeros(1), capacity=4, sampler="nash").add_many(np.zeros((3, 1)))
    pool = pool.update([0, 1, 2], nash_mixture([[0, -1, 2], [1, 0, -1], [-2, 1, 0]]))
    assert pool.probabilities().tolist() == pytest.approx([0.25, 0.5, 0.25, 0])
