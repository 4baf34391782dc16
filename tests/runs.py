"""Tiny runs, and ways to look into them."""

import json
from pathlib import Path

import numpy as np

from sparring.config.reading import mapping_layer
from sparring.config.resolve import source_layer
from sparring.store.tensors import read_tensors
from sparring.training import launch
from sparring.training.monitoring.events import Observer

ROUND = 8 * 4 * 2  # one member's steps in a round of TINY
TINY = {
    "rollout.envs": 8,
    "rollout.length": 4,
    "rollout.updates": 2,
    "learner.epochs": 1,
    "learner.minibatches": 2,
    "learner.optimiser": "adam",
    "network.hidden": [16],
    "eval.games": 8,
    "eval.every": 1,
    "placement.devices": 1,
}


class Watcher(Observer):
    """Keeps what it is told, and calls `act` after the round `at`."""

    def __init__(self, at=None, act=None):
        self.notes, self.rounds, self.at, self.act = [], [], at, act

    def progressed(self, progress):
        self.rounds.append(progress)
        if progress.round == self.at:
            self.act()

    def noted(self, message):
        self.notes.append(message)


def train(env, out, settings, *, seeds=None, force=False, watcher=None):
    layers = [source_layer(env), mapping_layer(TINY), mapping_layer(settings)]
    launch.train(layers, env if callable(env) else None, out, seeds, force, watcher or Watcher())
    return out


def resume(out, changes=None, *, watcher=None):
    launch.resume(out, mapping_layer(changes or {}), None, watcher or Watcher())
    return out


def lines(path):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return [json.loads(line, parse_constant=refuse) for line in Path(path).read_text().splitlines()]


def summary(run):
    return json.loads((run / "summary.json").read_text())


def checkpoints(run):
    return sorted((run / "checkpoints").glob("round-*"))


def last_state(run):
    return read_tensors(checkpoints(run)[-1], "checkpoint")[0]


def assert_same_run(one, other):
    """Bit for bit: weights, optimiser, games, league and logs, apart from the timings."""
    first, second = last_state(one), last_state(other)
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)
    untimed = {"seconds": 0, "steps_per_second": 0}
    logs = [[line | untimed for line in lines(run / "metrics.jsonl")] for run in (one, other)]
    assert logs[0] == logs[1]
    assert summary(one)["champion"] == summary(other)["champion"]
    for snapshot in first["league/roster/ids"]:
        name = f"league/snapshot-{snapshot:06d}.safetensors"
        assert (one / name).read_bytes() == (other / name).read_bytes()
