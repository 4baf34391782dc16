"""The defaults on a GPU, which the CPU stands in for."""

import functools
from types import SimpleNamespace

import jax
import pytest

from sparring.agents.backend import AS_GPU
from sparring.config import resolve as resolving
from sparring.config.memory_needs import needs
from sparring.config.reading import argument_layer, file_layer
from sparring.config.schema import config_yaml
from sparring.envs.boards import BoardFacts
from tests.config.test_resolve import agent_in

GAME = "tests.probes:RepeatedTurns"


@pytest.fixture
def on(monkeypatch):
    def config(gpus, source, *arguments, gigabytes=60, **options):
        device = SimpleNamespace(memory_stats=lambda: {"bytes_limit": gigabytes * 1e9})
        monkeypatch.setenv(AS_GPU, str(int(gpus > 0)))
        monkeypatch.setattr(jax, "local_devices", lambda: [device] * gpus)
        first = source if isinstance(source, tuple) else resolving.source_layer(source)
        return resolving.resolve([first, argument_layer(arguments)], **options).config

    monkeypatch.setattr(resolving, "measure_board", lambda _: BoardFacts(1))
    return config


def test_a_gpu_gets_thousands_of_games_a_wider_network_and_rounds_of_millions_of_steps(on):
    cpu, gpu = on(0, GAME), on(1, GAME)
    assert (cpu.rollout.envs, gpu.rollout.envs) == (256, 8192)
    assert gpu.network.hidden == tuple(2 * width for width in cpu.network.hidden)
    assert 2e6 < gpu.steps_per_update * gpu.rollout.updates < 2e7
    assert gpu.eval.games > cpu.eval.games and gpu.learner == cpu.learner


def test_a_step_budget_keeps_a_thousand_updates_or_else_the_cpus_sizes(on):
    for steps in (2 * 10**7, 10**8):
        config = on(1, GAME, f"steps={steps}")
        assert 1000 <= steps / config.steps_per_update < 2000
        assert steps / config.steps_per_update / config.rollout.updates > 19
    cpu, gpu = (on(gpus, GAME, "steps=1M") for gpus in (0, 1))
    assert (gpu.rollout, gpu.network) == (cpu.rollout, cpu.network)


def test_members_and_seeds_share_the_games_of_the_gpu_that_they_are_on(on):
    assert on(1, GAME, "population.size=8").rollout.envs == 1024
    assert on(1, GAME, "population.size=2", seeds=4).rollout.envs == 1024
    assert on(4, GAME, "population.size=8").rollout.envs == 4096
    assert on(4, GAME, "population.size=8", "placement.devices=1").rollout.envs == 1024
    assert on(4, GAME, "population.size=7").rollout.envs == 1024  # all on one
    assert on(1, GAME, "population.size=100").rollout.envs == 256


def test_a_small_gpu_gets_as_many_games_as_fit_in_half_of_its_memory(on):
    config, game = on(1, GAME, gigabytes=0.5), resolving.resolve([resolving.source_layer(GAME)]).env
    assert 0.125e9 < sum(need.devices for need in needs(config, game, 1, 1).values()) <= 0.25e9


@pytest.mark.parametrize("run", [["tests.nim:Nim"], [GAME, "league.include=tests.nim:Counter"]])
def test_where_python_sets_the_pace_a_gpu_changes_nothing(on, run):
    assert on(1, *run) == on(0, *run)


def test_a_replay_learner_trains_on_each_step_as_often_as_on_a_cpu(on):
    cpu, gpu = (on(gpus, GAME, "learner.kind=dqn") for gpus in (0, 1))
    assert gpu.rollout.envs / cpu.rollout.envs == gpu.learner.batch / cpu.learner.batch == 16
    assert gpu.learner.capacity > cpu.learner.capacity


@pytest.mark.parametrize("size", ["rollout.envs=64", "learner.batch=32", "learner.capacity=5000"])
def test_a_replay_learner_does_not_grow_around_a_size_that_the_user_set(on, size):
    cpu, gpu = (on(gpus, GAME, "learner.kind=dqn", size) for gpus in (0, 1))
    assert (gpu.rollout.envs, gpu.learner) == (cpu.rollout.envs, cpu.learner)


def test_a_resnet_grows_and_takes_larger_minibatches_and_not_more_of_them(on):
    cpu, gpu = (on(gpus, "hex") for gpus in (0, 1))
    assert gpu.network.channels > cpu.network.channels and gpu.rollout.envs >= 1024
    assert gpu.learner.minibatches == cpu.learner.minibatches
    on_small = on(1, "hex", "minutes=60", gigabytes=6)
    assert on_small.rollout.envs < on(0, "hex", "steps=1000M").rollout.envs
    assert on_small.learner.minibatches == gpu.learner.minibatches


def test_a_named_agents_network_is_not_widened(on, tmp_path):
    config = on(1, "tic_tac_toe", f"init_from={agent_in(tmp_path, hidden=(7,))}")
    assert config.network.hidden == (7,) and config.rollout.envs == 8192


@pytest.mark.parametrize("learner", ["ppo", "dqn"])
@pytest.mark.parametrize(("before", "after"), [(0, 1), (1, 0)])
def test_a_stored_config_keeps_its_sizes_on_another_device(on, tmp_path, learner, before, after):
    config = on(before, GAME, f"learner.kind={learner}")
    (file := tmp_path / "config.yaml").write_text(config_yaml(config))
    again = functools.partial(on, after, file_layer(file))
    assert again() == again(resuming=True) == config


def test_starting_from_a_resnet_measures_the_board_once(on, tmp_path, monkeypatch):
    agent = agent_in(tmp_path, kind="resnet", channels=(4,), symmetries=("left_right",))
    measured = []
    monkeypatch.setattr(resolving, "measure_board", lambda _: measured.append(1) or BoardFacts())
    assert on(0, "tic_tac_toe", f"init_from={agent}").network.symmetries == ()
    assert len(measured) == 1
