"""Exports of every kind of network and space, held against the agent that they came from."""

import itertools
import os

import numpy as np
import onnx

from sparring.agents.weights import PolicySpec, has_value
from sparring.core.forms import flat_action, library_observation, rows_of
from sparring.core.spaces import SEAT, ActionForm, ActionSpace, EnvSpec, ObservationField, Role
from sparring.export.agent import role_metadata
from sparring.export.layouts import LAYOUTS
from sparring.export.onnx_file import onnx_bytes
from sparring.nets.config import NetworkConfig
from sparring.players.agent import Agent
from tests.agents.made_up import random_weights

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

VECTOR = (ObservationField(shape=(5,)),)
NESTED = (
    ObservationField(name="obs.view.near", shape=(2, 7, 5), channels_first=True),
    ObservationField(name="obs.map", shape=(5, 3, 2), dtype="bool"),
    ObservationField(name="obs.cards", shape=(2,), dtype="int64", categories=4, start=-1),
    ObservationField(name="obs.clock", shape=()),
    ObservationField(name=SEAT, shape=(), dtype="int32", categories=2),
)
CHOICE = ActionSpace(branches=(7,))
BRANCHES = ActionSpace(branches=(3, 4), form=ActionForm(kind="labels", shape=(2,), starts=(-1, 5)))
MIXED = ActionSpace(branches=(3,), bounds=((-2, 5), None))
BOX = ActionSpace(
    bounds=((0, 1), None, None, (-3, -1)),
    form=ActionForm(
        kind="box",
        shape=(2, 2),
        dtype="float32",
        limits=((0, 1), (0, None), (None, None), (-3, -1)),
    ),
)
CNN = {"kind": "cnn", "channels": (4, 3), "kernel": 3}
RESNET = {"kind": "resnet", "channels": (4, 4), "cell_actions": 1, "keep_grid": False}


def made_up(observation, action, **network):
    others = (ObservationField(shape=(1, 3, 1)),) if network.get("kind") == "resnet" else VECTOR
    roles = (
        Role(name="other", seats=(0,), observation=others, action=CHOICE),
        Role(seats=(2, 1), observation=observation, action=action),
    )
    return PolicySpec(spec=EnvSpec(roles=roles), network=NetworkConfig(hidden=(16, 9), **network))


CASES = {
    "mlp": made_up(VECTOR, CHOICE),
    "cnn, gru, branches": made_up(NESTED, BRANCHES, **CNN, memory="gru", activation="tanh"),
    "strided cnn, lstm, mixed": made_up(
        NESTED, MIXED, **CNN, stride=2, keep_grid=False, memory="lstm"
    ),
    "s5, squashed": made_up(VECTOR, BOX, memory="s5", squashed=True),
    "resnet": made_up(NESTED, ActionSpace(branches=(7 * 5 + 1,)), **RESNET),
}
VALUES = {  # the parts of each case's value
    "cnn, gru, branches": ["head", "per_logit"],
    "strided cnn, lstm, mixed": ["head", "trunk", "cell"],
    "s5, squashed": ["head"],
    "resnet": ["head"],
}


def weights_of(case):
    return random_weights(CASES[case], value=VALUES.get(case, ()))


def policy_of(policy_spec, weights):
    """With its role and metadata, as `Exported` has them."""
    role = policy_spec.spec.roles[-1]
    return policy_spec.policies(weights)[role.name], role, role_metadata(role)


def exported(policy_spec, weights, layout="sparring", is_level=False):
    policy, role, metadata = policy_of(policy_spec, weights)
    data = onnx_bytes(LAYOUTS[layout](policy, role, is_level), metadata)
    onnx.checker.check_model(data, full_check=True)
    session = onnxruntime.InferenceSession(data)
    assert not session.get_overridable_initializers()
    return session


def draw_inputs(role, batch, rng):
    """Amounts are wide enough for the normaliser to clip some."""
    inputs = {}
    for field in role.given:
        shape, labels = (batch, *field.shape), field.categories or 2 * (field.dtype == "bool")
        values = (
            field.start + rng.integers(labels, size=shape) if labels else rng.normal(0, 2, shape)
        )
        inputs[field.name] = values.astype(np.float32)
    if role.action.branches:
        masks = [rng.random((batch, choices)) for choices in role.action.branches]
        inputs["legal"] = np.hstack([mask >= mask.mean(1, keepdims=True) for mask in masks])
    return inputs


def worst_difference(policy_spec, batches, weights=None, steps=4):
    """Over probabilities, greedy actions, values and memories. Each side carries its own memory."""
    weights, role = weights or random_weights(policy_spec), policy_spec.spec.roles[-1]
    session, agent = exported(policy_spec, weights), Agent(policy_spec, weights)
    size, rng = policy_of(policy_spec, weights)[0].memory_size, np.random.default_rng(0)
    gaps = []
    for batch, seat in itertools.product(batches, role.seats):
        ours, theirs = None, np.zeros((batch, size), np.float32)
        for _ in range(steps):
            inputs = draw_inputs(role, batch, rng)
            given = (library_observation(role.given, inputs), inputs.get("legal"), ours)
            inputs |= {"memory": theirs} if size else {}
            inputs |= {"seat": np.full(batch, seat)} if role.sees_seat else {}
            names = [port.name for port in session.get_outputs()]
            outputs = dict(zip(names, session.run(None, inputs), strict=True))
            action, ours = agent.act(*given, greedy=True, seat=seat)
            if role.action.branches:
                gaps.append(outputs["probs"] - agent.probs(*given, seat=seat)[0])
            if role.action.bounds:
                vectors = [flat_action(role.action, row)[1] for row in rows_of(action)]
                gaps.append(outputs["action"].reshape(batch, -1) - vectors)
            if has_value(weights):
                gaps.append(outputs["value"] - agent.value(*given, seat=seat))
            if size:
                theirs = outputs["memory_out"]
                gaps.append(theirs - ours)
    return float(np.max([np.abs(gap).max() for gap in gaps]))
