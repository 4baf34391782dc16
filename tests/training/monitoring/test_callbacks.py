import sys

import numpy as np
import pytest

import sparring
from sparring.store.lines import Lines
from sparring.training.monitoring.callbacks import calling
from sparring.training.monitoring.events import BestMember, Observer
from tests import runs
from tests.manual.pages import ROOT, blocks

BOARD = np.zeros((1, 3, 3, 2), bool)
ROUND = 2 * runs.ROUND  # of two members


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Two seeds of two members are stopped in round 2, fail in round 3, and end with round 4."""
    out, rounds, stopped = tmp_path_factory.mktemp("callbacks") / "run", [], {}

    def stop(round):
        if (round.number, round.seed) == (2, 5):
            round.stop()

    def fail(round):
        raise ConnectionError(f"round {round.number}")  # an OSError, as a full disk is

    overrides = runs.TINY | {"population.size": 2}
    for run in sparring.train(
        "tic_tac_toe",
        out=out,
        steps=4 * ROUND,
        seeds=[5, 6],
        overrides=overrides,
        callbacks=[stop, rounds.append],
    ):
        stopped[run.path] = run.summary, run.agent()
    with pytest.raises(ConnectionError) as failure:
        sparring.resume(out, callbacks=[fail, rounds.append])
    finished = sparring.resume(out, callbacks=[rounds.append, lambda round: round.stop()])
    return rounds, stopped, failure.value, finished


def test_each_round_of_each_seed_is_seen_once_across_a_stop_and_an_exception(history):
    seen = [(round.number, round.steps, round.seed) for round in history[0]]
    assert seen == [(number, number * ROUND, seed) for number in (1, 2, 3, 4) for seed in (5, 6)]


def test_the_metrics_are_the_logged_line_of_the_fittest_member(history):
    for round in history[0]:
        logged = Lines(round.path / "metrics.jsonl", "metrics").read()
        assert round.members == [line for line in logged if line["round"] == round.number]
        best = max(round.members, key=lambda line: line["fitness"])
        assert round.metrics | {"opponents": best["opponents"]} == best


def test_a_stopped_run_loads_as_the_agent_of_its_last_round(history):
    rounds, stopped = history[:2]
    for round in rounds:
        summary, agent = stopped[round.path]
        assert summary == {"steps": 2 * ROUND, "rounds": 2, "stopped": True}
        is_same = np.array_equal(round.agent().probs(BOARD)[0], agent.probs(BOARD)[0])
        assert is_same == (round.number == 2)


def test_a_callbacks_own_exception_is_raised_and_says_where_the_run_is(history):
    rounds, _, error, _ = history
    assert str(error) == "round 3" and str(rounds[0].path) in error.__notes__[0]


def test_a_stop_in_the_last_round_still_chooses_the_champion(history):
    assert [(run.summary["rounds"], "champion" in run.summary) for run in history[3]] == [
        (4, True)
    ] * 2


def test_an_exit_in_a_callback_waits_for_the_checkpoint(tmp_path):
    with pytest.raises(SystemExit), calling([sys.exit], Observer()) as observer:
        observer.logged(tmp_path, [{"round": 1, "steps": 8, "member": 0}])
        observer.round_ended(BestMember(0, tmp_path, 0, None, {}))
        stops = observer.wants_stop()
    assert stops


@pytest.mark.slow
def test_the_manuals_weights_and_biases_example_logs_every_round(tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.chdir(tmp_path)
    pytest.importorskip("wandb")
    (example,) = (text for _, text in blocks(ROOT / "docs/training.md") if "wandb" in text)
    exec(example, {})
    (stored,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    (metrics,) = tmp_path.glob("runs/*/metrics.jsonl")
    for line in runs.lines(metrics):
        assert repr(line["entropy"]).encode() in stored.read_bytes()


async def never_awaited(round):
    pass


@pytest.mark.parametrize("callbacks", [print, "print", [3], [lambda: None], [never_awaited]])
def test_what_cannot_be_called_with_a_round_is_refused_before_training(callbacks, tmp_path):
    with pytest.raises(sparring.UsageError, match="callback"):
        sparring.train("tic_tac_toe", out=tmp_path / "run", callbacks=callbacks)
    assert not (tmp_path / "run").exists()
