import time
from types import SimpleNamespace

from sparring.evaluation.arena import Arena
from sparring.training import loop, session
from tests import runs

GAME, SETTINGS = "tic_tac_toe", {"steps": 2 * runs.ROUND}
AGES = 1e6  # seconds


def test_with_few_cores_matches_compile_off_the_clock_after_a_round_and_nothing_else_changes(
    tmp_path, monkeypatch
):
    events, prepare = [], Arena.prepare

    def slowly(*arguments):
        events.append("compiled matches")
        prepare(*arguments)

    class Watcher(runs.Watcher):
        def began_training(self, progress):
            events.append(progress.steps)

    def now():
        return time.perf_counter() + AGES * events.count("compiled matches")

    monkeypatch.setattr(Arena, "prepare", slowly)
    for module in (loop, session):
        monkeypatch.setattr(module, "time", SimpleNamespace(perf_counter=now))
    for cores, expected in ((2, [runs.ROUND, "compiled matches"]), (8, ["compiled matches"])):
        events.clear()
        monkeypatch.setattr(session, "core_count", lambda cores=cores: cores)
        summary = runs.summary(runs.train(GAME, tmp_path / str(cores), SETTINGS, watcher=Watcher()))
        assert events == expected
        assert summary["train_seconds"] < AGES <= summary["compile_seconds"]
    runs.assert_same_run(tmp_path / "2", tmp_path / "8")
