"""Configs and whole runs of the learners that keep a replay."""

import os
import signal

import numpy as np
import pytest
from typer.testing import CliRunner

from sparring.agents.saved import describe
from sparring.agents.weights import PolicySpec, unnest
from sparring.cli.app import app
from sparring.config.memory_needs import needs
from sparring.config.reading import file_layer, mapping_layer
from sparring.config.resolve import resolve, source_layer
from sparring.config.schema import config_yaml
from sparring.core.errors import UsageError
from sparring.data import read_batch
from sparring.runs.checkpoints import Checkpoints
from sparring.runs.folder import RunFolder
from sparring.store.tensors import write_tensors
from sparring.training import launch
from sparring.training.inputs import RunInputs
from sparring.training.interrupts import Interrupted
from tests import probes, runs
from tests.learners.replay_probes import Slide

KINDS = ("dqn", "sac", "mbpo", "svg")
TINY = {key: value for key, value in runs.TINY.items() if not key.startswith("learner.")} | {
    "learner.capacity": 300,
    "learner.warm_up": 100,
    "learner.batch": 8,
    "learner.gradient_steps": 2,
}


def resolved(game, **settings):
    settings = {key.replace("__", "."): value for key, value in settings.items()}
    return resolve([source_layer(game), mapping_layer(settings)], game if callable(game) else None)


def train(game, out, settings, seeds=None, watcher=None):
    layers = [source_layer(game), mapping_layer(TINY), mapping_layer(settings)]
    launch.train(layers, None, out, seeds, False, watcher or runs.Watcher())
    return out


def learner_state(run):
    newest = Checkpoints(run / "checkpoints").readable(pytest.fail)[0]
    return unnest(newest.arrays, "members/learners/player")


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_has_its_own_defaults_and_search_and_reads_back(kind, tmp_path):
    game = "tests.probes:RepeatedTurns" if kind == "dqn" else "tests.learners.replay_probes:Slide"
    config = resolved(
        game, learner__kind=kind.upper(), population={"size": 2, "evolve": "pbt"}
    ).config
    assert config.learner.kind == kind and "target_rate" in config.population.search
    (tmp_path / "config.yaml").write_text(config_yaml(config))
    assert resolve([file_layer(tmp_path / "config.yaml")]).config == config


@pytest.mark.parametrize(
    ("game", "learner", "message"),
    [
        (Slide, {"kind": "dqn"}, "needs discrete actions.*can: ppo, .*sac, mbpo, svg"),
        (probes.RepeatedTurns, {"kind": "svg"}, "needs continuous actions.*dqn, sac\\.$"),
        (Slide, {"kind": "sac", "gae_lambda": 1}, "not a setting of sac, only of ppo, poca"),
        (Slide, {"capacity": 10}, "not a setting of ppo, only of dqn, sac, mbpo, svg"),
        (Slide, {"kind": "sac", "warmup": 1}, "Did you mean learner.warm_up"),
        (Slide, {"kind": "sac", "batch": 0}, "learner.batch = '0' is refused"),
        (Slide, {"kind": "sack"}, "Choose from ppo, poca, dqn"),
        (Slide, {"kind": "mbpo", "elites": 9}, "learner.models is"),
        (probes.UnequalRoles, {"kind": "dqn", "replay_from": "a.h5"}, "replay_from.left=FILE"),
    ],
)
def test_what_cannot_work_is_refused_when_the_config_is_read(game, learner, message):
    with pytest.raises(UsageError, match=message):
        resolved(game, learner=learner)


def test_ppo_refuses_squashed_actions_whose_probability_it_would_mistake():
    with pytest.raises(UsageError, match=r"cannot train squashed.*learner.kind=sac"):
        resolved(Slide, network__squashed=True)
    assert resolved(probes.RepeatedTurns, network__squashed=True).config.learner.kind == "ppo"


def test_squashing_does_not_set_agents_apart_in_a_game_of_choices(tmp_path):
    game, folder = probes.RepeatedTurns, RunFolder(tmp_path)
    theirs = PolicySpec(spec=game.spec, network=resolved(game, learner__kind="sac").config.network)
    folder.create([])
    write_tensors(folder.latest, "snapshot", theirs.zeros(), describe(theirs))
    config = resolved(game, league__include=[str(tmp_path)], network__squashed=False).config
    assert theirs.network.squashed
    assert RunInputs.read(
        config, PolicySpec(spec=game.spec, network=config.network), print
    ).included.agents


def test_a_model_has_no_memory():
    with pytest.raises(UsageError, match="memory=none"):
        resolved(Slide, learner__kind="mbpo", network__memory="gru")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("lambda obs, action, next_obs: obs", r"gave shape \(7, 1\)"),
        ("lambda obs, action, next_obs: float(obs[0, 0])", "must use jax.numpy"),
    ],
)
def test_a_reward_function_that_does_not_fit_is_refused(function, message, tmp_path):
    (tmp_path / "mine.py").write_text(f"reward = {function}")
    learner = {"kind": "mbpo", "reward_function": f"{tmp_path}/mine.py:reward"}
    config = resolved(Slide, learner=learner).config
    with pytest.raises(UsageError, match=message):
        RunInputs.read(config, PolicySpec(spec=Slide.spec, network=config.network), print)


@pytest.mark.parametrize("reference", ["mine.py", "./mine:reward"])
def test_a_reward_function_that_is_not_named_in_full_is_refused(reference):
    config = resolved(Slide, learner={"kind": "mbpo", "reward_function": reference}).config
    with pytest.raises(UsageError, match=r"Write FILE\.py:NAME"):
        RunInputs.read(config, PolicySpec(spec=Slide.spec, network=config.network), print)


def test_the_estimate_of_memory_counts_the_replay():
    parts = needs(*resolved(Slide, learner={"kind": "sac", "capacity": 10**8}), 2, 1)
    assert max(parts, key=lambda keys: sum(parts[keys])).startswith("learner.capacity")
    assert max(map(sum, parts.values())) > 2 * 10**8 * 17


def test_the_estimate_of_memory_counts_the_replay_that_waits_while_partners_train():
    game, learner = "benchmarks.games:Dragon", {"kind": "dqn", "capacity": 10**8}
    alone, with_partners = (
        max(map(sum, needs(*resolved(game, learner=learner, **recipe), 1, 1).values()))
        for recipe in ({}, {"preset": "fcp"})
    )
    assert with_partners > 1.5 * alone


@pytest.mark.slow
def test_sac_resumes_with_the_same_replay_and_temperature_and_no_second_warm_up(tmp_path):
    game, settings = "tests.learners.replay_probes:Slide", {"learner.kind": "sac", "steps": 512}
    whole = train(game, tmp_path / "whole", settings)
    with pytest.raises(Interrupted):
        stop = runs.Watcher(7, lambda: os.kill(os.getpid(), signal.SIGINT))
        train(game, tmp_path / "parts", settings, watcher=stop)
    stopped = learner_state(tmp_path / "parts")
    parts = runs.resume(tmp_path / "parts")
    runs.assert_same_run(whole, parts)
    state = learner_state(parts)
    np.testing.assert_equal(state, learner_state(whole))
    assert state["replay/ring/size"] == 300 and state["replay/ring/written"] == 512
    temperature = "learnt/networks/log_temperature"
    assert state[temperature] != stopped[temperature]


@pytest.mark.slow
def test_a_league_of_dqn_members_evolves_and_its_record_starts_another_run(tmp_path):
    game, record = "tests.probes:RepeatedTurns", tmp_path / "play.h5"
    settings = {"learner.kind": "dqn", "population": {"size": 2, "evolve": "pbt"}, "steps": 1024}
    first = train(game, tmp_path / "first", settings)
    assert any(line["reason"] == "evolved" for line in runs.lines(first / "lineage.jsonl"))
    own, other = learner_state(first)["replay/ring/slots/rows/action/discrete"]
    assert (own != other).any()

    done = CliRunner().invoke(app, ["eval", str(first), "--games", "20", "--record", str(record)])
    assert done.exit_code == 0, done.output
    played = read_batch(record)
    more = {"learner.replay_from": str(record), "learner.capacity": 1000, "steps": 128}
    second = train(game, tmp_path / "second", settings | more)
    state, count = learner_state(second), len(played)
    assert (state["replay/ring/slots/rows/obs/obs"][:, :count] == played["obs"]).all()
    assert (state["replay/ring/slots/link"][:, :count] == ~played["terminated"]).all()
    assert runs.lines(second / "metrics.jsonl")[0]["value_loss"] > 0  # it needed no warm-up


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_two_devices_share_a_member_and_one_resumes_it(kind, tmp_path):
    game = "tests.probes:RepeatedTurns" if kind == "dqn" else "tests.learners.replay_probes:Slide"
    settings = {"learner.kind": kind, "placement.devices": 2, "steps": 256}
    run = train(
        game,
        tmp_path / "run",
        settings | {"learner.prioritised": True} if kind == "dqn" else settings,
    )
    before = learner_state(run)
    assert before["replay/steps"] == 256 and before["replay/ring/size"] > 230
    after = learner_state(runs.resume(run, {"steps": 32, "placement.devices": 1}))
    observed = "replay/ring/slots/rows/obs/obs"
    np.testing.assert_array_equal(after[observed][:, :230], before[observed][:, :230])
    assert after["replay/steps"] == 288
