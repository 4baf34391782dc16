import numpy as np

from sparring.training.opponents.regret import Regret


def test_regret_is_the_best_return_of_anyone_with_the_partner_less_ones_own():
    regret = Regret(members=2, window=8)
    regret.with_itself = {0: 10.0, 1: -7.0}
    for member, snapshot, mean in [(0, 0, 4), (1, 0, 9), (0, 1, -2), (1, 1, -5)]:
        regret.record(member, snapshot, mean, 3)
    assert regret.table([0, 1]).tolist() == [[6, 0], [1, 3]]
    regret.inherit(np.array([1, 1]))
    assert regret.table([0, 1]).tolist() == [[1, 0], [1, 0]]


def test_a_partner_not_yet_met_counts_as_the_hardest():
    regret = Regret(members=2, window=8)
    assert regret.table([0, 1]).tolist() == [[0, 0], [0, 0]]
    regret.record(0, 0, 50, 1)
    assert regret.unmeasured == [0]
    regret.with_itself[0] = 250.0
    assert regret.table([0, 1]).tolist() == [[200, 200], [0, 0]]


def test_only_the_latest_games_count_and_they_survive_a_change_of_window():
    regret = Regret(members=1, window=4)
    regret.with_itself[3] = 10.0
    regret.record(0, 3, 100, 9)
    regret.record(0, 3, 2, 3)
    regret.record(0, 3, 6, 1)
    assert regret.table([3]).item() == 7
    for window, expected in [(2, 6), (4, 7), (9, 7)]:
        restored = Regret(1, window)
        restored.restore(*regret.state())
        assert restored.table([3]).item() == expected
    regret.keep_only([4])
    assert regret.state() == ({}, [])
