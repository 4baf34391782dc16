"""Fitting one network to a mixture of networks.

A mixture draws a network for each game. One policy plays the same if, at each decision, it weights
every network by its share times its reach: the probability that it would have made the seat's
earlier moves (Kuhn 1953).
"""

import dataclasses
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int

from sparring.agents.mixture import unmixed
from sparring.agents.policy import Policy
from sparring.agents.weights import Arrays, PolicySpec, to_arrays
from sparring.core.spaces import Role
from sparring.evaluation.arena import Arena, Match
from sparring.evaluation.recording import Recorder
from sparring.players.mixture import player_of

_DECISIONS = 50_000
_MOST_NUMBERS = 2**26  # in all their observations and masks
_EXPLORATION = 2.0  # the temperature of the recorded games, so that they visit rare positions
_ROWS, _LR = 512, 1e-2


class Sequences(NamedTuple):
    """One role's decisions. A sequence is one seat's game, padded to the longest."""

    seen: tuple[Arrays, np.ndarray]  # the observations and the masks, by decision
    chosen: Bool[np.ndarray, "decisions choices"]
    places: Int[np.ndarray, "sequences time"]  # among the decisions; -1 is padding

    @classmethod
    def of(cls, role: Role, rows: Any) -> "Sequences":
        step, legal = rows["step"], rows["legal"]
        sequence = np.cumsum(step == 0) - 1
        places = np.full((sequence[-1] + 1, step.max() + 1), -1)
        places[sequence, step] = np.arange(len(step))
        chosen = np.zeros_like(legal)
        offsets = np.cumsum([0, *role.action.branches[:-1]])
        np.put_along_axis(chosen, rows["action"] + offsets, True, axis=1)
        obs = {field.name: rows[field.name] for field in role.observation}
        return cls((obs, legal), chosen, places)


def distil(
    arena: Arena,
    policy_spec: PolicySpec,
    mixture: Arrays,
    start: Arrays,
    updates: int,
    seed: tuple[int, ...],
) -> Arrays:
    """The weights `start`, trained to play like the `mixture`. Actions must be discrete."""
    spec, recorder = arena.spec, Recorder(arena.spec)
    width = max(
        role.action.choices + sum(field.width for field in role.observation) for role in spec.roles
    )
    length = arena.game_length(player_of(policy_spec, start), seed)
    per_game = length * sum(map(spec.movers, spec.roles))
    games = max(int(min(_DECISIONS, _MOST_NUMBERS / width) / per_game), 1)
    explorer = player_of(policy_spec, mixture, _EXPLORATION)
    arena.play([Match(explorer, explorer, games, seed)], recorder)

    students, rng = policy_spec.policies(start), np.random.default_rng(seed)
    teachers = [(share, policy_spec.policies(each)) for share, each in unmixed(mixture)]
    for role in spec.roles:
        if len(rows := recorder.batch(role.name)):
            data = Sequences.of(role, rows)
            size = max(_ROWS * len(data.places) // len(rows), 1)  # sequences in a minibatch
            targets = _targets([(share, own[role.name]) for share, own in teachers], data, size)
            minibatches = rng.integers(len(data.places), size=(updates, size))
            students[role.name] = _fit(
                _value_apart(students[role.name]), data, targets, minibatches
            )
    return to_arrays(students)


def _targets(
    teachers: list[tuple[float, Policy]], data: Sequences, size: int
) -> Float[np.ndarray, "decisions choices"]:
    """The mixture's probabilities, given each seat's earlier moves."""
    total, weight = np.zeros(data.chosen.shape), np.full((len(data.chosen), 1), -np.inf)
    for share, teacher in teachers:
        log_probs, log_reach = jax.device_get(_teach(teacher, data, size))
        own = np.log(share) + log_reach[:, None]
        weight = np.logaddexp(weight, own)
        total += np.exp(own - weight) * (np.exp(log_probs) - total)
    return total.astype(np.float32)


@eqx.filter_jit
def _teach(teacher: Policy, data: Sequences, size: int) -> tuple[Array, Array]:
    """By decision: the teacher's log-probabilities, and the log of its reach."""

    def one(places: Array) -> tuple[Array, Array]:
        log_probs = _unroll(teacher, data, places[None])[0]
        moves = jnp.where(data.chosen[places], log_probs, 0).sum(-1)
        return log_probs, jnp.pad(jnp.cumsum(moves)[:-1], (1, 0))

    by_sequence = jax.lax.map(one, data.places, batch_size=size)
    real = jnp.nonzero(data.places >= 0, size=len(data.chosen))
    return by_sequence[0][real], by_sequence[1][real]


@jax.jit
def _fit(student: Policy, data: Sequences, targets: Array, minibatches: Array) -> Policy:
    """Minimises the cross-entropy. The normaliser and the value stay as they are."""
    optimiser = optax.adam(optax.linear_schedule(_LR, 0, len(minibatches)))

    def loss(actor: Any, places: Array) -> Array:
        log_probs = _unroll(Policy(student.normaliser, actor), data, places)
        return -(targets[places] * log_probs).sum(-1).mean(where=places >= 0)

    def update(carry: tuple, sequences: Array) -> tuple[tuple, None]:
        actor, state = carry
        change, state = optimiser.update(jax.grad(loss)(actor, data.places[sequences]), state)
        return (optax.apply_updates(actor, change), state), None

    actor = student.actor
    (actor, _), _ = jax.lax.scan(update, (actor, optimiser.init(actor)), minibatches)
    return dataclasses.replace(student, actor=actor)


def _unroll(
    policy: Policy, data: Sequences, places: Int[Array, "sequences time"]
) -> Float[Array, "sequences time choices"]:
    def step(memory: Array, now: Array) -> tuple[Array, Array]:
        memory, distribution = policy(memory, *jax.tree.map(lambda rows: rows[now], data.seen))
        return memory, jnp.concatenate(distribution.log_probs, -1)

    memory = jnp.zeros((len(places), policy.memory_size))
    return jax.lax.scan(step, memory, places.T)[1].swapaxes(0, 1)


def _value_apart(policy: Policy) -> Policy:
    """A value that reads the actor's features gets a copy of them, as the actor will change."""
    value, actor = policy.value, policy.actor
    if value and value.per_logit is not None:  # it reads the actor's logits too
        value = None
    elif value and value.trunk is None:
        value = dataclasses.replace(value, trunk=actor.trunk, cell=actor.cell)
    return dataclasses.replace(policy, value=value)
