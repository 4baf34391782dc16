"""Whole runs of a population, and of several seeds."""

import logging
import shutil
import signal

import jax
import numpy as np
import pytest

from sparring.runs.agent_names import read_agent
from sparring.training import loop
from sparring.training.interrupts import Interrupted
from tests import runs, shared_programs

GAME = "tests.probes:RepeatedTurns"
SIZE, ROUNDS = 4, 6
SETTINGS = {
    "steps": SIZE * ROUNDS * runs.ROUND,
    "placement.devices": 2,
    "eval.games": 64,
    "learner.final_lr_share": 1,
    "population.size": SIZE,
    "population.evolve": "cso",
    "population.interval": 1,
    "population.search.lr": {"low": 1e-4, "high": 0.1, "scale": "log"},
}
HEAD = "members/learners/player/policy/actor/head/weight"


def ctrl_c_after(round):
    return runs.Watcher(round, lambda: signal.raise_signal(signal.SIGINT))


@pytest.fixture(scope="module")
def evolved(tmp_path_factory):
    return runs.train(GAME, tmp_path_factory.mktemp("evolved"), SETTINGS)


def test_the_less_fit_copy_the_fitter_but_never_after_the_last_round(evolved):
    lineage = runs.lines(evolved / "lineage.jsonl")
    fitness = {(line["round"], line["member"]): line["fitness"] for line in lineage}
    copies = [line for line in lineage if line["reason"] == "evolved"]
    assert copies and all(
        fitness[each["round"], each["parent"]] > each["fitness"] for each in copies
    )
    assert max(line["round"] for line in lineage) == ROUNDS - 1
    assert all(line["rating"] is not None for line in runs.lines(evolved / "metrics.jsonl")[-SIZE:])


def test_each_member_trains_with_the_settings_of_its_lineage_and_on_games_of_its_own(evolved):
    lineage, metrics = (runs.lines(evolved / name) for name in ("lineage.jsonl", "metrics.jsonl"))
    assert [line["lr"] for line in metrics] == pytest.approx(
        [line["settings"]["lr"] for line in lineage]
    )
    luck = runs.last_state(evolved)["members/games/rollout/state/luck"]
    assert len(np.unique(luck)) == luck.size


def test_a_child_takes_its_parents_weights(tmp_path):
    # Nobody moves at this rate, so weights change only by copying.
    still = {"population.search.lr": {"low": 1e-30, "high": 1e-29}, "steps": SIZE * 2 * runs.ROUND}
    run = runs.train(GAME, tmp_path, SETTINGS | still | {"eval.greedy": True})
    parents = [line["parent"] for line in runs.lines(run / "lineage.jsonl")[-SIZE:]]
    first = [
        read_agent(f"{run}@{member}").weights["player/actor/head/weight"] for member in range(SIZE)
    ]
    assert parents != list(range(SIZE))
    np.testing.assert_array_equal(runs.last_state(run)[HEAD], np.stack(first)[parents])


def test_evolution_resumes_bit_for_bit_and_never_recompiles(evolved, tmp_path, caplog):
    with pytest.raises(Interrupted):
        runs.train(GAME, tmp_path, SETTINGS, watcher=ctrl_c_after(2))

    class Logging(runs.Watcher):
        def opened(self, opening):
            jax.config.update("jax_log_compiles", True)

        def progressed(self, progress):
            compiles.append(sum("Compiling" in record.message for record in caplog.records))

    compiles = []
    shared_programs.forget()
    try:
        with caplog.at_level(logging.WARNING):
            runs.resume(tmp_path, watcher=Logging())
    finally:
        jax.config.update("jax_log_compiles", False)
    assert compiles[0] > 0 and compiles == compiles[:1] * (ROUNDS - 2)
    runs.assert_same_run(tmp_path, evolved)
    assert runs.lines(tmp_path / "lineage.jsonl") == runs.lines(evolved / "lineage.jsonl")


def test_one_member_replays_the_champions_schedule(evolved, tmp_path):
    champion = runs.summary(evolved)["champion_details"]
    lineage = runs.lines(evolved / "lineage.jsonl")
    member, rates = champion["member"], []
    for round in reversed(range(champion["round"])):
        line = lineage[round * SIZE + member]
        member, rates = line["parent"], [line["settings"]["lr"], *rates]
    runs.train(evolved / "schedule.yaml", tmp_path, {})
    replayed = [line["lr"] for line in runs.lines(tmp_path / "metrics.jsonl")]
    assert len(replayed) == ROUNDS and replayed[: len(rates)] == pytest.approx(rates)


def test_a_member_that_diverges_is_replaced_and_the_run_goes_on(tmp_path):
    wild = {
        "population.evolve": "none",
        "population.search.lr": {"low": 1e-20, "high": 1e38, "scale": "log"},
    }
    run = runs.train(GAME, tmp_path, SETTINGS | wild, watcher=(watcher := runs.Watcher()))
    assert "diverged" in watcher.notes[0]
    assert "diverged" in {line["reason"] for line in runs.lines(run / "lineage.jsonl")}
    assert runs.summary(run)["steps"] == SETTINGS["steps"]
    assert np.isfinite(runs.last_state(run)[HEAD]).all()


@pytest.mark.slow
def test_each_of_several_seeds_is_the_run_that_it_would_be_alone(evolved, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_SHARE", 1e9)
    with pytest.raises(Interrupted):
        runs.train(GAME, tmp_path / "both", SETTINGS, seeds=[0, 1], watcher=ctrl_c_after(3))
    alone = shutil.copytree(tmp_path / "both" / "seed-1", tmp_path / "alone")
    runs.checkpoints(tmp_path / "both" / "seed-1")[-1].unlink()  # as if killed between two saves
    runs.resume(tmp_path / "both")
    runs.assert_same_run(tmp_path / "both" / "seed-0", evolved)
    runs.assert_same_run(tmp_path / "both" / "seed-1", runs.resume(alone))
    assert (runs.last_state(alone)[HEAD] != runs.last_state(evolved)[HEAD]).all()
