import pytest

from benchmarks import kills


@pytest.mark.slow
def test_a_run_that_is_killed_several_times_ends_like_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(kills, "OUT", tmp_path)
    counts = kills.main(3)
    assert counts["kills"] == 3 and counts["killed runs that ended bit for bit"] >= 1
