"""An accelerator's code paths, run on the CPU, against the CPU's own."""

import jax
import numpy as np
import pytest
import yaml

from sparring.agents.backend import AS_GPU
from sparring.config.reading import mapping_layer
from sparring.config.resolve import source_layer
from sparring.search.blocks import in_blocks
from sparring.training import launch
from tests import runs

# The number of games and the network are left to the defaults.
POPULATION = {
    "steps": 2 * 10**7,
    "population.size": 2,
    "population.evolve": "cso",
    "population.interval": 1,
    "rollout.length": 4,
    "rollout.updates": 1,
    "learner.optimiser": "adam",
    "learner.minibatches": 1,
    "eval.games": 8,
    "eval.every": 1,
    "placement.devices": 1,
}


class StopAfter(runs.Watcher):
    def wants_stop(self):
        return len(self.rounds) == self.at

    def progressed(self, progress):
        self.rounds.append(progress)


def assert_close(one, other):
    """Sums in another order round differently."""
    first, second = runs.last_state(one), runs.last_state(other)
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_allclose(first[name], second[name], 1e-3, 1e-3, err_msg=name)
    logs = (runs.lines(run / "metrics.jsonl") for run in (one, other))
    for line, twin in zip(*logs, strict=True):
        assert [line[key] for key in ("steps", "opponents", "rating")] == [
            twin[key] for key in ("steps", "opponents", "rating")
        ]


def test_a_population_with_a_league_learns_the_same_and_resumes_on_the_other_device(
    tmp_path, monkeypatch
):
    gpu, cpu = tmp_path / "gpu", tmp_path / "cpu"
    monkeypatch.setenv(AS_GPU, "1")
    layers = [source_layer("tests.probes:RepeatedTurns"), mapping_layer(POPULATION)]
    launch.train(layers, None, gpu, None, False, StopAfter(2))
    stored = (gpu / "config.yaml").read_text()
    assert yaml.safe_load(stored)["rollout"]["envs"] == 2048

    monkeypatch.setenv(AS_GPU, "0")
    launch.train([source_layer(gpu / "config.yaml")], None, cpu, None, False, StopAfter(2))
    assert_close(gpu, cpu)

    runs.resume(gpu, watcher=StopAfter(1))
    monkeypatch.setenv(AS_GPU, "1")
    runs.resume(cpu, watcher=StopAfter(1))
    assert_close(gpu, cpu)
    last = runs.lines(gpu / "metrics.jsonl")[-1]
    assert last["steps"] == 3 * 2 * 2048 * 4 and last["opponents"]
    assert (gpu / "config.yaml").read_text() == (cpu / "config.yaml").read_text() == stored


def test_a_python_game_trains_the_same_through_io_callback(tmp_path, monkeypatch):
    settings = {"env.workers": 0, "steps": 2 * runs.ROUND}
    for as_gpu in "01":
        monkeypatch.setenv(AS_GPU, as_gpu)
        runs.train("tests.nim:Nim", tmp_path / as_gpu, settings)
    assert_close(tmp_path / "0", tmp_path / "1")


@pytest.mark.parametrize(("as_gpu", "calls"), [("0", 9), ("1", 2)])
def test_a_search_makes_fewer_calls_for_the_same_rows(as_gpu, calls, monkeypatch):
    monkeypatch.setenv(AS_GPU, as_gpu)
    rows, made, double = np.arange(1030), [], jax.jit(lambda block: 2 * block)
    doubled = in_blocks(lambda block: made.append(1) or double(block), rows)
    assert np.array_equal(doubled, 2 * rows) and len(made) == calls
