"""One role's policy as an ONNX model, whose metadata says how to use it."""

import importlib.metadata
import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from onnx import helper

from sparring.agents.policy import Policy
from sparring.core.forms import form_of
from sparring.core.spaces import SEAT, ActionForm, ActionSpace, Role
from sparring.export import layers
from sparring.export.graph import Graph, Value, joined
from sparring.nets.distributions import LOG_STD_RANGE
from sparring.store.formats import VERSIONS

_ILLEGAL = -1e30


def onnx_bytes(
    policy: Policy, role: Role, metadata: Mapping[str, Any], noisy: bool = False
) -> bytes:
    """`metadata` is added to the model's own. A `noisy` model samples its continuous actions."""
    graph, actor, space = Graph(), policy.actor, role.action
    rows = layers.features(actor.trunk, _add_observation_inputs(graph, policy, role))
    legal = None
    if space.branches:
        meaning = "true for each choice that is allowed, as in probs; one or more in each branch"
        legal = graph.input("legal", "bool", [space.choices], meaning)
    if actor.cell:
        meaning = "zeros when a game starts, and then the memory_out of this seat's last move"
        memory = graph.input("memory", "float32", [policy.memory_size], meaning)
        memory, recalled = layers.CELLS[type(actor.cell)](actor.cell, memory, rows)
        rows += recalled
    outputs = layers.dense(actor.head, rows)
    if legal:
        _add_discrete_output(
            graph, space, legal.op("Where", outputs.columns(0, space.choices), _ILLEGAL)
        )
    if space.bounds:
        _add_continuous_output(graph, space, outputs, actor.log_std, noisy)
    if actor.cell:
        graph.output("memory_out", memory, [policy.memory_size], "the seat's next memory")

    version = importlib.metadata.version("sparring")
    model = graph.model(producer_name="sparring", producer_version=version)
    description = {
        "format_version": VERSIONS["onnx"],
        **metadata,
        "role": role.name,
        "seats": role.seats,
        **graph.ports,
        "action_form": form_of(space).model_dump(mode="json", exclude_defaults=True),
    }
    helper.set_model_props(model, {key: json.dumps(value) for key, value in description.items()})
    return model.SerializeToString()


def _add_observation_inputs(graph: Graph, policy: Policy, role: Role) -> dict[str, Value]:
    inputs = {}
    for field in role.given:
        meaning, details = "the observation as the game gives it, not normalised", {}
        if field.categories:
            meaning = "the observation as the game gives it: labels, from lowest to highest"
            details = {"lowest": field.start, "highest": field.start + field.categories - 1}
        given = graph.input(field.name, "float32", field.shape, meaning, **details)
        inputs[field.name] = layers.normalised(policy.normaliser, field, given)
    if role.sees_seat:
        seat = graph.input(SEAT, "int64", [], f"the mover's seat, one of {list(role.seats)}")
        inputs[SEAT] = layers.one_hot(seat, 1, role.seats)
    return inputs


def _add_discrete_output(graph: Graph, space: ActionSpace, logits: Value) -> None:
    probs = joined([branch.op("Softmax", axis=1) for branch in logits.split(*space.branches)])
    starts = [
        start
        for leaf in _leaves(form_of(space), "labels")
        for start in leaf.starts or [0] * int(np.prod(leaf.shape))
    ]
    offsets = itertools.accumulate(space.branches, initial=0)
    branches = [
        {"offset": offset, "choices": choices, "start": start}
        for offset, choices, start in zip(offsets, space.branches, starts, strict=False)
    ]
    meaning = (
        "the chance of each choice, with branches side by side; "
        "column offset + i of a branch is the game's action start + i"
    )
    graph.output("probs", probs, [space.choices], meaning, branches=branches)


def _add_continuous_output(
    graph: Graph, space: ActionSpace, outputs: Value, log_std: Any, noisy: bool
) -> None:
    size, squashed = len(space.bounds), log_std is None
    action = outputs.columns(space.choices, space.choices + size)
    if noisy:
        meaning = "fresh standard normal draws at each move, with which the level plays as measured"
        noise = graph.input("noise", "float32", [size], meaning)
        if squashed:
            log_std = outputs.columns(space.choices + size, space.choices + 2 * size)
            log_std = log_std.op("Clip", *LOG_STD_RANGE)
        action += noise * graph.op("Exp", log_std)
    bounded = np.array([bound is not None for bound in space.bounds])
    if squashed:
        action = graph.op("Where", bounded, action.op("Tanh"), action)
    low, high = np.array([bound or (-1, 1) for bound in space.bounds], np.float32).T
    action = action * ((high - low) / 2) + (high + low) / 2

    boxes = list(_leaves(form_of(space), "box"))
    one_sided = [
        limit for box in boxes for limit in box.limits or [(None, None)] * int(np.prod(box.shape))
    ]
    limits = [bound or limit for bound, limit in zip(space.bounds, one_sided, strict=True)]
    low, high = np.array(limits, float).T  # None becomes NaN
    widest = np.finfo(np.float32).max
    action = action.clipped(np.fmax(low, -widest), np.fmin(high, widest))
    shape = boxes[0].shape if len(boxes) == 1 else (size,)
    which = "a sampled" if noisy else "the likeliest"
    meaning = f"{which} continuous action, in the game's units and within its bounds"
    graph.output("action", action.shaped(*shape), shape, meaning, bounds=limits)


def _leaves(form: ActionForm, kind: str) -> Iterator[ActionForm]:
    if form.kind == kind:
        yield form
    for part in form.parts:
        yield from _leaves(part, kind)
