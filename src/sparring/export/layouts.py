"""The inputs and outputs of an ONNX file: Sparring's own, or those that an engine loads."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from sparring.agents.policy import Policy
from sparring.core.errors import SparringWarning, UsageError
from sparring.core.forms import form_of
from sparring.core.spaces import SEAT, ObservationField, Role
from sparring.export.move import Move, branches, flat_size, joined, leaves, limits, split_fields
from sparring.export.tracing import Function

_UNITY_VERSION = 3  # of the model interface of ML-Agents 2.0 and later
_CERTAIN = 50.0  # a logit whose choice is made whether the engine samples or takes the largest
_MEMORY = "zeros when a game starts, and then the {} of this seat's last move"
_OBS = "the observation as the game gives it"


class Port(NamedTuple):
    row: Sequence[int]  # its shape, after the batch axis
    meaning: str
    dtype: str = "float32"
    details: Mapping[str, Any] = {}


class Layout(NamedTuple):
    inputs: dict[str, Port]
    outputs: dict[str, Port]
    function: Function
    draws: Mapping[str, int] = {}  # `normal` and `uniform` inputs that the file draws for itself
    constants: Mapping[str, Any] = {}  # outputs without a batch axis


def sparring(policy: Policy, role: Role, is_level: bool) -> Layout:
    space, outputs = role.action, {}
    inputs = {field.name: _observation_port(field, field.shape) for field in role.given}
    if role.sees_seat:
        inputs[SEAT] = Port([], f"the mover's seat, one of {list(role.seats)}", "int64")
    if space.branches:
        meaning = "true for each choice that is allowed, as in probs; one or more in each branch"
        inputs["legal"] = Port([space.choices], meaning, "bool")
        meaning = (
            "the chance of each choice, with branches side by side; "
            "column offset + i of a branch is the game's action start + i"
        )
        outputs["probs"] = Port([space.choices], meaning, details={"branches": branches(space)})
    if space.bounds:
        boxes = list(leaves(form_of(space), "box"))
        which = "a sampled" if is_level else "the likeliest"
        outputs["action"] = Port(
            boxes[0].shape if len(boxes) == 1 else [len(space.bounds)],
            f"{which} continuous action, in the game's units and within its bounds",
            details={"bounds": limits(space)},
        )
    if policy.memory_size:
        inputs["memory"] = Port([policy.memory_size], _MEMORY.format("memory_out"))
        outputs["memory_out"] = Port([policy.memory_size], "the seat's next memory")
    if space.bounds and is_level:
        meaning = "fresh standard normal draws at each move, with which the level plays as measured"
        inputs["noise"] = Port([len(space.bounds)], meaning)
    if policy.value:
        outputs["value"] = Port([], "the mover's expected return, in the game's units")

    def function(given: dict[str, Any]) -> dict[str, Any]:
        move = Move.of(policy, role, given)
        found = {
            "probs": move.probs,
            "action": move.action(given.get("noise")),
            "memory_out": move.memory,
            "value": move.value,
        }
        return {name: found[name] for name in outputs}

    return Layout(inputs, outputs, function)


def unity(policy: Policy, role: Role, is_level: bool) -> Layout:
    """For ML-Agents. Its Deterministic Inference setting picks the `deterministic_` outputs."""
    space, size, memory = role.action, len(role.action.bounds), policy.memory_size
    sensors = {f"obs_{number}": field for number, field in enumerate(role.given)}
    inputs = {name: _observation_port(each, _sensor_shape(each)) for name, each in sensors.items()}
    outputs: dict[str, Port] = {}
    constants: dict[str, Any] = {"version_number": [_UNITY_VERSION], "memory_size": [memory]}
    seat = f"obs_{len(sensors)}"
    if role.sees_seat:
        inputs[seat] = Port([1], f"the mover's seat, one of {list(role.seats)}")
    if space.branches:
        inputs["action_masks"] = Port([space.choices], "1 for each choice that is allowed, or 0")
        port = Port([len(space.branches)], "each branch's choice, from 0", "int64")
        outputs |= dict.fromkeys(["discrete_actions", "deterministic_discrete_actions"], port)
        constants["discrete_action_output_shape"] = [space.branches]
    if size:
        port = Port([size], "the continuous action, whose bounds span -1 to 1")
        outputs |= dict.fromkeys(["continuous_actions", "deterministic_continuous_actions"], port)
        constants["continuous_action_output_shape"] = [size]
    if memory:
        inputs["recurrent_in"] = Port([1, memory], _MEMORY.format("recurrent_out"))
        outputs["recurrent_out"] = Port([1, memory], "the seat's next memory")

    def function(given: dict[str, Any]) -> dict[str, Any]:
        ours = {SEAT: seat, "legal": "action_masks", "memory": "recurrent_in"}
        named = {name: given[theirs] for name, theirs in ours.items() if theirs in given}
        for name, field in sensors.items():
            moves_channels = field.is_grid and not field.channels_first
            named[field.name] = jnp.moveaxis(given[name], 1, -1) if moves_channels else given[name]
        move = Move.of(policy, role, named)
        found = {
            "discrete_actions": joined(list(map(_argmax, _perturbed(move, given["uniform"])))),
            "deterministic_discrete_actions": joined(
                list(map(_argmax, move.distribution.log_probs))
            ),
            "continuous_actions": _unit_action(move, given["normal"]),
            "deterministic_continuous_actions": _unit_action(move),
            "recurrent_out": move.memory,
        }
        return {name: found[name] for name in outputs}

    return Layout(inputs, outputs, function, {"uniform": space.choices, "normal": size}, constants)


def godot(policy: Policy, role: Role, is_level: bool) -> Layout:
    """For Godot RL Agents, which takes the largest logit. So a level samples in the file."""
    space, size = role.action, len(role.action.bounds)
    if policy.actor.memory_size:
        raise UsageError(
            "This agent has memory, and Godot RL Agents keeps none between moves. "
            "Export it with --csharp, which Godot runs too."
        )
    lacks = ["has no action mask, so the agent may choose an illegal move"] * bool(space.branches)
    lacks += ["clips actions to [-1, 1], and this game's are unbounded"] * (None in space.bounds)
    for lack in lacks:
        message = f"Godot RL Agents {lack}. If that matters in your game, export with --csharp."
        warnings.warn(message, SparringWarning, stacklevel=2)
    meaning = f"{_OBS}, flat" + ", and then the mover's seat" * role.sees_seat
    inputs = {
        "obs": Port([flat_size(role) + role.sees_seat], meaning),
        "state_ins": Port([], "unused"),
    }
    meaning = "each branch's logits, then the continuous action, whose bounds span -1 to 1"
    outputs = {"output": Port([space.choices + size], meaning), "state_outs": Port([], "state_ins")}

    def function(given: dict[str, Any]) -> dict[str, Any]:
        named = split_fields(role, given["obs"]) | {SEAT: given["obs"][:, -1]}
        move = Move.of(policy, role, named | {"memory": np.zeros((1, policy.memory_size))})
        # The engine's search for the largest logit starts from 0, so one has to be above that.
        logits = [each - each.max(-1, keepdims=True) + 1 for each in move.distribution.log_probs]
        if is_level:
            drawn = _perturbed(move, given["uniform"])
            logits = [_CERTAIN * (each == each.max(-1, keepdims=True)) for each in drawn]
        action = _unit_action(move, given["normal"] if is_level else None)
        return {"output": joined([*logits, action]), "state_outs": given["state_ins"]}

    return Layout(inputs, outputs, function, {"uniform": space.choices, "normal": size})


LAYOUTS: dict[str, Callable[[Policy, Role, bool], Layout]] = {
    each.__name__: each for each in (sparring, unity, godot)
}


def _observation_port(field: ObservationField, row: Sequence[int]) -> Port:
    if not field.categories:
        return Port(row, f"{_OBS}, not normalised")
    details = {"lowest": field.start, "highest": field.start + field.categories - 1}
    return Port(row, f"{_OBS}: labels, from lowest to highest", details=details)


def _sensor_shape(field: ObservationField) -> Sequence[int]:
    """A sensor has one to three axes, and a grid's channels come first."""
    if field.is_grid:
        return field.grid[2], *field.grid[:2]
    return field.shape if 1 <= len(field.shape) <= 3 else [math.prod(field.shape)]


def _perturbed(move: Move, uniform: Float[Array, "rows choices"]) -> list[Array]:
    """Each branch's log probabilities plus Gumbel noise, so that the largest is a sample."""
    gumbel = -jnp.log(-jnp.log(jnp.clip(uniform, 1e-7, 1 - 1e-7)))
    return [
        log_probs + gumbel[:, branch["offset"] : branch["offset"] + branch["choices"]]
        for log_probs, branch in zip(move.distribution.log_probs, branches(move.space), strict=True)
    ]


def _argmax(scores: Float[Array, "rows choices"]) -> Float[Array, " rows"]:
    count = scores.shape[-1]
    countdown = np.arange(count, 0, -1, dtype=np.float32)
    return count - ((scores == scores.max(-1, keepdims=True)) * countdown).max(-1)


def _unit_action(move: Move, noise: Any = None) -> Float[Array, "rows size"]:
    """Both engines take -1 to 1 for an action's range. An entry without one keeps its units."""
    is_bounded = np.array([bound is not None for bound in move.space.bounds], bool)
    return jnp.where(is_bounded, jnp.clip(move.continuous(noise), -1, 1), move.action(noise))
