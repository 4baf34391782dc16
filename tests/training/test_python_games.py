import psutil
import pytest

from sparring.core.errors import GameError
from tests import runs

BOT = "tests.nim:Counter"
SETTINGS = {
    "env.workers": 2,
    "population.size": 2,
    "population.evolve": "pbt",
    "population.interval": 1,
    "league.sampler": "pfsp",
    "league.include": [BOT],
    "league.self_share": 0,
    "eval.against": [BOT],
    "placement.devices": 2,
    "steps": 2 * 5 * runs.ROUND,
}


def test_a_league_with_a_bot_evolves_stops_at_an_error_and_resumes_once_that_is_fixed(tmp_path):
    run, switch = tmp_path / "run", tmp_path / "switch"
    settings = SETTINGS | {"env.kwargs": {"fault": "raise", "switch": str(switch)}}
    with pytest.raises(GameError, match=r"(?s)KeyError.* seat 1 .*checkpoint is kept.*resume"):
        runs.train("tests.nim:Nim", run, settings, watcher=runs.Watcher(2, switch.touch))
    assert not [each for each in psutil.Process().children() if "worker" in str(each.cmdline())]
    assert runs.checkpoints(run)

    switch.unlink()
    runs.resume(run)
    lines = runs.lines(run / "metrics.jsonl")
    assert [line["round"] for line in lines[::2]] == [1, 2, 3, 4, 5]
    assert runs.summary(run)["steps"] == SETTINGS["steps"]
    # The bot never loses a game that it opens.
    assert all(line["against"][BOT] <= 0.5 for line in lines)
    assert any("0" in line["opponents"] for line in lines)
    assert any(record["parent"] is not None for record in runs.lines(run / "lineage.jsonl"))
