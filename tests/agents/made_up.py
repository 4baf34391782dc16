"""Agents whose weights are drawn at random, and so use every part of their network."""

import shutil
from pathlib import Path

import jax
import numpy as np

from sparring.agents.saved import describe
from sparring.agents.weights import to_arrays
from sparring.runs.agent_names import read_agent
from sparring.runs.folder import RunFolder
from sparring.store.tensors import write_tensors


def random_weights(policy_spec, seed=0, value=()):
    """`value` names the parts of a value: "head", and any of "trunk", "cell" and "per_logit"."""
    rng, weights = np.random.default_rng(seed), {}
    parts = {f"{role.name}/value/{part}": 0 for role in policy_spec.spec.roles for part in value}
    template = policy_spec.template_of(parts)
    blank = to_arrays(jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), template))
    for name, zeros in blank.items():
        values = rng.normal(size=zeros.shape) / np.sqrt(len(zeros) if zeros.ndim == 2 else 4)
        weights[name] = np.asarray(
            values**2 + 0.05 if name.endswith(("deviation", "count")) else values, zeros.dtype
        )
    return weights


def as_run(path, policy_spec, weights, game=None):
    """An unfinished run with this agent."""
    folder = RunFolder(path)
    folder.create([0])
    write_tensors(folder.latest, "snapshot", weights, describe(policy_spec))
    if game:
        folder.config.write_text(f"env: {{id: '{game}'}}")
    return path


def run_with_value(path):
    """The stored run of tic-tac-toe, whose champion is given a value."""
    run = shutil.copytree(Path(__file__).parents[1] / "stored/run-v1", path)
    policy_spec, _, champion = read_agent(run)
    weights = random_weights(policy_spec, value=["head"])
    write_tensors(champion, "snapshot", weights, describe(policy_spec))
    return run
