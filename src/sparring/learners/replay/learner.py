"""What DQN, SAC, MBPO and SVG share: keeping their play, warming up, and gradient steps.

Devices that share a member's games each hold its whole replay, and draw their part of a batch.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.agents.normaliser import Moments, Normaliser
from sparring.agents.policy import Actor, Legal, Memory, Policy
from sparring.agents.records import Observation, Trajectory
from sparring.learners.contract import Hyper, Metrics, Setup
from sparring.learners.optimisers import descend, make_optimiser
from sparring.learners.replay.batches import ReplayBatch, View, lesson
from sparring.learners.replay.ring import NO_ROW, Ring
from sparring.learners.replay.transitions import (
    Replay,
    Transition,
    is_finite,
    row_shapes,
    transitions,
)
from sparring.nets.distributions import Distribution

Carry = TypeVar("Carry")
# From networks, their target copy, a lesson, the settings and a key: the loss, each row's error
# and the metrics.
Loss = Callable[[Any, Any, ReplayBatch, Hyper, PRNGKeyArray], tuple[Array, tuple[Array, Metrics]]]

_MOST_STEPS = 2**30


class Fitted(NamedTuple):
    networks: Any
    target: Any  # a copy that trails them, or None
    optimiser: Any


class State(NamedTuple):
    normaliser: Normaliser
    rewards: Moments  # of those that are not 0
    learnt: Any
    replay: Replay

    def view(self, hyper: Hyper) -> View:
        """Values are in units of a typical reward, so that the settings suit any scale."""
        size = jnp.hypot(self.rewards.deviation, self.rewards.mean)[0]
        return View(self.normaliser, jnp.where(size > 0, size, 1), hyper["discount"])


def weighted_mean(values: Float[Array, " rows"], weight: Float[Array, " rows"]) -> Array:
    return jnp.sum(weight * values) / jnp.maximum(jnp.sum(weight > 0), 1)


def repeat(
    step: Callable[[Carry, PRNGKeyArray], tuple[Carry, Metrics]],
    carry: Carry,
    count: Int[Array, ""],
    key: PRNGKeyArray,
) -> tuple[Carry, Metrics]:
    """Also gives the mean metrics. A count of 0 costs nothing, unlike a `cond` under `vmap`."""
    step = jax.jit(step)  # traced once, for both its shapes and the loop

    def accumulate(index: Array, state: tuple[Carry, Metrics]) -> tuple[Carry, Metrics]:
        carry, metrics = step(state[0], jax.random.fold_in(key, index))
        return carry, jax.tree.map(jnp.add, state[1], metrics)

    zeros = dict.fromkeys(step.eval_shape(carry, key)[1], jnp.zeros(()))
    carry, totals = jax.lax.fori_loop(0, count, accumulate, (carry, zeros))
    return carry, {name: total / jnp.maximum(count, 1) for name, total in totals.items()}


class ReplayLearner(ABC):
    def __init__(self, setup: Setup) -> None:
        self.setup, self.config, self.role = setup, setup.config, setup.role
        self._optimiser = make_optimiser(self.config.optimiser)

    @abstractmethod
    def start(self, actor: Actor, key: PRNGKeyArray) -> Any:
        """`State.learnt`, around a starting actor."""

    @abstractmethod
    def actor(self, learnt: Any) -> Actor: ...

    @abstractmethod
    def learn(
        self, state: State, warm: Bool[Array, ""], hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[State, Metrics]:
        """The work after one rollout. It takes no gradient step until `warm`."""

    def init(self, policy: Policy, key: PRNGKeyArray) -> State:
        row = row_shapes(self.role, policy.memory_size)
        ring = Ring.empty(row, self.config.capacity, getattr(self.config, "prioritised", False))
        streams = self.shards * self.setup.envs * self.setup.spec.seats
        replay = Replay(ring, jnp.zeros(streams, int), jnp.zeros((), int))
        return State(policy.normaliser, Moments.empty(1), self.start(policy.actor, key), replay)

    def policy(self, state: State) -> Policy:
        return Policy(state.normaliser, self.actor(state.learnt))

    def inherit(self, state: State, parent: State) -> State:
        return parent._replace(replay=state.replay)

    def act(
        self, state: State, memory: Memory, obs: Observation, legal: Legal
    ) -> tuple[Memory, Distribution, None]:
        return *self.policy(state)(memory, obs, legal), None

    def remember(self, state: State, rows: Transition, follows: Bool[Array, " rows"]) -> State:
        """Take in rows from elsewhere. Each counts as a step of the warm-up."""
        ring, used = state.replay.ring, jnp.ones_like(follows)
        ring = ring.add(rows, used, jnp.where(follows, jnp.roll(ring.serials(used), 1), NO_ROW))
        return self._noting(state, state.replay._replace(ring=ring), rows, used, len(used))

    def update(
        self, state: State, trajectory: Trajectory, hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[State, Metrics]:
        memory_size = state.replay.ring.slots.rows.memory.shape[-1]
        whole = self.from_all_devices(trajectory, axis=1)
        played = transitions(whole, self.setup.spec, self.role, memory_size)
        # A member that diverges is replaced but keeps its replay, which must stay finite.
        used = played.complete & is_finite(played.rows)
        replay = state.replay.including(played, used)
        state = self._noting(state, replay, played.rows, used, self.rollout_steps)
        # Steps, and not rows, so that all members warm up together.
        state, metrics = self.learn(state, state.replay.steps >= self.config.warm_up, hyper, key)
        # NaN where rows were dropped, so that the loop sees the member as diverged.
        size = jnp.where((used == played.complete).all(), replay.ring.size, jnp.nan)
        metrics = {**metrics, "lr": self.annealed(hyper, "lr"), "replay_rows": size}
        return state, {name: value / self.shards for name, value in metrics.items()}

    @property
    def shards(self) -> int:
        return jax.lax.psum(1, self.setup.axes)

    @property
    def rollout_steps(self) -> int:
        return self.shards * self.setup.envs * self.setup.rollout_length

    def share_of(self, rows: int) -> int:
        """This device's part."""
        return -(-rows // self.shards)

    def from_all_devices(self, tree: Any, axis: int = 0) -> Any:
        axes = self.setup.axes
        return jax.lax.all_gather(tree, axes, axis=axis, tiled=True) if axes else tree

    @staticmethod
    def annealed(hyper: Hyper, setting: str) -> Array:
        return hyper[setting] * (1 + hyper["progress"] * (hyper["final_lr_share"] - 1))

    def unfitted(self, networks: Any, trailed: bool = True) -> Fitted:
        return Fitted(networks, networks if trailed else None, self._optimiser.init(networks))

    def improved(
        self, fitted: Fitted, loss: Callable[[Any], tuple[Array, Any]], hyper: Hyper, lr: str = "lr"
    ) -> tuple[Fitted, Any]:
        """One gradient step, and what `loss` gave beside its value."""
        gradients, extra = jax.grad(loss, has_aux=True)(fitted.networks)
        networks, optimiser = descend(
            self._optimiser,
            fitted.networks,
            fitted.optimiser,
            jax.lax.pmean(gradients, self.setup.axes),
            self.annealed(hyper, lr),
            hyper["max_grad_norm"],
        )
        target = fitted.target
        if target is not None:
            target = optax.incremental_update(networks, target, hyper["target_rate"])
        return Fitted(networks, target, optimiser), extra

    def gradient_steps(
        self,
        loss: Loss,
        fitted: Fitted,
        state: State,
        warm: Bool[Array, ""],
        hyper: Hyper,
        key: PRNGKeyArray,
    ) -> tuple[Fitted, Replay, Metrics]:
        """Gradient steps on lessons from the replay, for a learner with a `ModelFreeConfig`."""
        config, view, stored = self.config, state.view(hyper), state.replay.ring
        length = 1 if self.setup.network.memory == "none" else config.sequence_length
        count = self.share_of(-(-config.batch // length))
        beta = hyper["priority_beta"] + hyper["progress"] * (1 - hyper["priority_beta"])

        def step(carry: tuple, key: PRNGKeyArray) -> tuple[tuple, Metrics]:
            fitted, ring = carry[0], stored._replace(priorities=carry[1])
            draw_key, loss_key = jax.random.split(key)
            first, weight = ring.draw(count, draw_key, beta)
            rows = lesson(ring, first, weight, view, config.n_step, length)
            fitted, (error, metrics) = self.improved(
                fitted,
                lambda networks: loss(networks, carry[0].target, rows, hyper, loss_key),
                hyper,
            )
            if config.prioritised:
                worst = jnp.where(rows.weight > 0, jnp.abs(error), 0).reshape(length, -1).max(0)
                first, worst = self.from_all_devices((first, worst))
                ring = ring.reprioritised(first, worst, hyper["priority_alpha"])
            return (fitted, ring.priorities), metrics

        start = (fitted, stored.priorities)
        (fitted, priorities), metrics = repeat(step, start, warm * config.gradient_steps, key)
        return fitted, state.replay._replace(ring=stored._replace(priorities=priorities)), metrics

    def _noting(
        self, state: State, replay: Replay, rows: Transition, used: Array, steps: int
    ) -> State:
        return state._replace(
            normaliser=state.normaliser.including(rows.obs, used),
            rewards=state.rewards.including(rows.reward[:, None], used & (rows.reward != 0)),
            replay=replay._replace(steps=jnp.minimum(replay.steps + steps, _MOST_STEPS)),
        )
