"""Runs that train their own partners, or are given a pool of them."""

import shutil
import signal
from pathlib import Path

import jax
import numpy as np
import pytest

from sparring.core.errors import TrainingError, UsageError
from sparring.runs.agent_names import published_roster, read_agent
from sparring.runs.folder import RunFolder
from sparring.store.tensors import read_tensors
from sparring.training.interrupts import Interrupted
from sparring.training.selection.population import Population
from tests import runs, shared_programs
from tests.config.test_resolve import config_of

GAME = f"{Path(__file__).parents[3] / 'benchmarks' / 'meeting.py'}:Meeting"
# Three cycles of 8 rounds: two partners of 2 rounds each, then 4 of the main agent. A game lasts
# two rounds, and the pool overflows.
OPEN_ENDED = {
    "preset": "open-ended",
    "steps": 24 * runs.ROUND,
    "learner.lr": 1e-3,
    "partners": {"cycles": 3, "stages": [0.5, 1]},
    "league": {"capacity": 7, "opponents": 2},
}
FCP = {**OPEN_ENDED, "preset": "fcp", "steps": 8 * runs.ROUND}
FCP["partners"] = {"count": 2, "stages": [0.5, 1]}


def stop_after(round):
    return runs.Watcher(round, lambda: signal.raise_signal(signal.SIGINT))


def roster_of(run):
    return published_roster(RunFolder(run))


def same_weights(one, other):
    return all(np.array_equal(one[name], other[name]) for name in one)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return runs.train(GAME, tmp_path_factory.mktemp("open-ended"), OPEN_ENDED)


def test_partners_and_the_main_agent_take_turns_within_one_budget(unbroken):
    lines = runs.lines(unbroken / "metrics.jsonl")
    turns = [each for at in (0, 2, 4) for each in [at, at, at + 1, at + 1, *[None] * 4]]
    assert [line.get("partner") for line in lines] == turns
    summary = runs.summary(unbroken)
    assert (summary["steps"], summary["partner_steps"]) == (24 * runs.ROUND, 12 * runs.ROUND)


def test_a_partner_plays_only_itself_and_the_main_agent_only_partners(unbroken):
    lines = runs.lines(unbroken / "metrics.jsonl")
    for line in lines:
        with_others = sum(each["games"] for each in line["opponents"].values())
        assert with_others == (0 if "partner" in line else line["games"])
    assert sum(line["games"] for line in lines) == 12 * 8


def test_a_partners_learning_rate_starts_afresh_and_the_main_agents_goes_on(unbroken):
    rates = {}
    for line in runs.lines(unbroken / "metrics.jsonl"):
        rates.setdefault(line.get("partner"), []).append(line["lr"])
    assert rates.pop(None) == pytest.approx(1e-3 * (1 - np.arange(0.5, 24, 2) / 24), rel=1e-3)
    assert list(rates.values()) == [pytest.approx([0.875e-3, 0.375e-3], rel=1e-3)] * 6


def test_the_main_agent_keeps_its_own_state_across_turns(unbroken):
    weights = read_agent(unbroken).weights
    (seen,) = (weights[name] for name in weights if name.endswith("/count"))
    # One seat of each game, less the decisions that were open when a turn ended.
    assert 12 * runs.ROUND - 3 * 8 <= seen <= 12 * runs.ROUND


def test_the_pool_is_bounded_and_the_champion_is_the_main_agent(unbroken):
    roster, champion = roster_of(unbroken), runs.summary(unbroken)["champion"]
    assert (len(roster), roster.next_id) == (7, 13)
    assert [each for each in roster.ids if "partner" not in roster.meta(each)] == [champion]


def test_priorities_are_regrets(unbroken):
    _, meta = read_tensors(runs.checkpoints(unbroken)[-1], "checkpoint")
    stats, results = roster_of(unbroken).stats(), {}
    for line in runs.lines(unbroken / "metrics.jsonl"):
        for snapshot, result in line["opponents"].items():
            results.setdefault(int(snapshot), []).extend([result["mean_return"]] * result["games"])
    with_itself = dict(meta["league"]["with_itself"])
    priorities = dict(zip(stats.ids.tolist(), stats.priority, strict=True))
    expected = {
        each: max(with_itself[each] - np.mean(results[each]), 0)
        for each in results.keys() & priorities.keys()
    }
    assert {each: priorities[each] for each in expected} == pytest.approx(expected, abs=1e-5)
    assert max(expected.values()) > 0


def test_stopped_in_a_partners_turn_it_offers_the_main_agent_and_resumes_exactly(
    unbroken, tmp_path, caplog
):
    with pytest.raises(Interrupted):
        runs.train(GAME, tmp_path, OPEN_ENDED, watcher=stop_after(9))
    state, offered = runs.last_state(tmp_path), read_agent(tmp_path).weights
    assert same_weights(offered, {name: state[f"suspended/policies/{name}"][0] for name in offered})

    class CountsCompiles(runs.Watcher):
        def progressed(self, progress):
            jax.config.update("jax_log_compiles", True)

    shared_programs.forget()
    try:
        runs.resume(tmp_path, watcher=CountsCompiles())
    finally:
        jax.config.update("jax_log_compiles", False)
    assert not [record.message for record in caplog.records if "Compiling" in record.message]
    runs.assert_same_run(tmp_path, unbroken)


def test_partners_without_a_preset_get_the_league_of_fcp_and_room_in_it():
    assert config_of(GAME, "partners.count=3").league == config_of(GAME, "preset=fcp").league
    many = config_of(GAME, "partners.count=40", "league.sampler=plr")
    assert (many.league.sampler, many.league.capacity) == ("plr", 121)


@pytest.mark.parametrize("league", ["league.sampler=plr", "league.include=random"])
def test_partners_leave_a_chosen_league_as_it_is(league):
    assert config_of(GAME, "partners.count=3", league).league == config_of(GAME, league).league


@pytest.mark.parametrize(
    ("game", "arguments", "cause"),
    [
        ("tests.probes:RepeatedTurns", "preset=fcp", "is competitive"),
        ("tests.probes:ConstantReward", "preset=open-ended", "has one seat"),
        (GAME, "partners.count=2 league.sampler=self", "never be played"),
        (GAME, "preset=fcp league.self_share=1", "never be played"),
        (GAME, "preset=fcp league.sampler=pfsp", "wins and losses"),
        (GAME, "preset=fcp league.capacity=24", "Raise it above 24"),
        (GAME, "preset=fcp steps=10k rollout.envs=8 rollout.length=8", "at least 10,240"),
        (GAME, "preset=fcp learner.kind=sac steps=16k", "before its warm-up.*over 16,000"),
        (GAME, "preset=fcp partners.stages=0.5,0.2,1", "must rise"),
        (GAME, "preset=fcp partners.stages=[0,1]", "must rise"),
    ],
)
def test_a_recipe_is_refused_where_it_cannot_work(game, arguments, cause):
    with pytest.raises(UsageError, match=cause):
        config_of(game, *arguments.split())


def test_a_folder_of_seeds_stands_for_each_of_its_runs(unbroken, tmp_path):
    seeds = [shutil.copytree(unbroken, tmp_path / f"seed-{seed}") for seed in (2, 10)]
    for which in ("", "@all"):
        config = config_of(
            GAME, "preset=fcp", f"league.include={tmp_path}{which}", "league.frozen=1"
        )
        assert config.league.include == tuple(f"{seed}{which}" for seed in seeds)
        assert not config.trains_partners


@pytest.mark.slow
def test_an_added_budget_brings_new_partners(unbroken, tmp_path):
    run = runs.resume(shutil.copytree(unbroken, tmp_path / "run"), {"steps": 8 * runs.ROUND})
    turns = [line.get("partner") for line in runs.lines(run / "metrics.jsonl")]
    assert turns[24:] == [6, 6, 7, 7, *[None] * 4]
    assert "partner" not in runs.summary(run)["champion_details"]


@pytest.mark.slow
def test_only_the_main_agent_starts_from_init_from_and_only_it_evolves(unbroken, tmp_path):
    settings = {
        **FCP,
        "steps": 16 * runs.ROUND,
        "init_from": str(unbroken),
        "learner.final_lr_share": 1,
        "league": {"opponents": 2, "sampler": "softmax"},
        "population": {"size": 2, "evolve": "cso", "interval": 1},
        "population.search.lr": {"low": 1e-12, "high": 1e-11},
        "placement.devices": 2,
    }
    run = runs.train(GAME, tmp_path, settings)
    heads = [
        read_agent(name).weights["player/actor/head/weight"]
        for name in [unbroken, *(f"{run}@{each}" for each in roster_of(run).ids)]
    ]
    assert [np.allclose(head, heads[0]) for head in heads[1:]] == [False] * 8 + [True]
    assert {line["round"] for line in runs.lines(run / "lineage.jsonl")} == {0, 5, 6, 7}


@pytest.mark.slow
def test_a_frozen_pool_is_all_that_is_played(unbroken, tmp_path):
    league = {"include": [f"{unbroken}@all"], "frozen": True, "opponents": 2}
    run = runs.train(GAME, tmp_path, {**FCP, "league": league})
    assert len(roster_of(run)) == 8 and "partner_steps" not in runs.summary(run)
    assert all(line["opponents"] for line in runs.lines(run / "metrics.jsonl") if line["games"])


@pytest.mark.slow
def test_a_seed_that_diverges_does_not_stop_the_others(unbroken, tmp_path, monkeypatch):
    hyper = Population.hyper

    def ruinous_for_seed_1(self, progress):
        ruined = self._config.seed == 1 and progress > 0.2
        return hyper(self, progress) | ({"lr": np.full(1, np.nan, "f4")} if ruined else {})

    monkeypatch.setattr(Population, "hyper", ruinous_for_seed_1)
    with pytest.raises(TrainingError, match=r"round 6 of .*seed-1(.|\n)*other seeds finished"):
        runs.train(GAME, tmp_path, OPEN_ENDED, seeds=[0, 1])
    assert [each.is_finished for each in RunFolder(tmp_path).seeds()] == [True, False]
    monkeypatch.undo()
    runs.resume(tmp_path)
    assert [each.is_finished for each in RunFolder(tmp_path).seeds()] == [True, True]
    runs.assert_same_run(tmp_path / "seed-0", unbroken)
