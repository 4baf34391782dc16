"""What DQN, SAC, MBPO and SVG share: the replay buffer, the warm-up and gradient steps.

Devices that share a member's games each hold its whole buffer, and sample their part of a batch.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.agents.normaliser import Moments, Normaliser
from sparring.agents.policy import Actor, Policy
from sparring.agents.records import Trajectory
from sparring.agents.value import Value
from sparring.learners.contract import Hyper, Learner, Metrics, Setup
from sparring.learners.optimisers import annealed, apply_gradients, make_optimiser
from sparring.learners.replay.batches import ReplayBatch, Scaling, make_batch
from sparring.learners.replay.ring import NO_ROW, Ring
from sparring.learners.replay.transitions import (
    Replay,
    Transition,
    is_finite,
    row_shapes,
    transitions,
)

Carry = TypeVar("Carry")
# (networks, target networks, batch, settings, key) -> (loss, (each row's error, metrics))
Loss = Callable[[Any, Any, ReplayBatch, Hyper, PRNGKeyArray], tuple[Array, tuple[Array, Metrics]]]

_MAX_STEPS = 2**30


class TrainState(NamedTuple):
    networks: Any
    target: Any  # the target networks, or None
    optimiser: Any


class State(NamedTuple):
    normaliser: Normaliser
    rewards: Moments  # of the non-zero rewards
    learnt: Any  # the algorithm's own networks and optimisers
    replay: Replay

    @property
    def typical_reward(self) -> Float[Array, "*members"]:
        """Values are in this unit, so that the settings suit any scale."""
        size = jnp.hypot(self.rewards.deviation, self.rewards.mean)[..., 0]
        return jnp.where(size > 0, size, 1)

    def scaling(self, hyper: Hyper) -> Scaling:
        return Scaling(self.normaliser, self.typical_reward, hyper["discount"])


def weighted_mean(values: Float[Array, " rows"], weight: Float[Array, " rows"]) -> Array:
    return jnp.sum(weight * values) / jnp.maximum(jnp.sum(weight > 0), 1)


def repeat(
    step: Callable[[Carry, PRNGKeyArray], tuple[Carry, Metrics]],
    carry: Carry,
    count: Int[Array, ""],
    key: PRNGKeyArray,
) -> tuple[Carry, Metrics]:
    """Run `step` `count` times and average its metrics. Unlike a vmapped `cond`, 0 is free."""
    step = jax.jit(step)  # traced once, for both its shapes and the loop

    def accumulate(index: Array, state: tuple[Carry, Metrics]) -> tuple[Carry, Metrics]:
        carry, metrics = step(state[0], jax.random.fold_in(key, index))
        return carry, jax.tree.map(jnp.add, state[1], metrics)

    zeros = dict.fromkeys(step.eval_shape(carry, key)[1], jnp.zeros(()))
    carry, totals = jax.lax.fori_loop(0, count, accumulate, (carry, zeros))
    return carry, {name: total / jnp.maximum(count, 1) for name, total in totals.items()}


class ReplayLearner(Learner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.role = setup.role
        self._optimiser = make_optimiser(self.config.optimiser)

    @abstractmethod
    def init_networks(self, actor: Actor, key: PRNGKeyArray) -> Any:
        """The initial `State.learnt`, given the initial actor."""

    @abstractmethod
    def actor(self, learnt: Any) -> Actor: ...

    def value(self, learnt: Any, unit: Float[Array, "*members"]) -> Value | None:
        """What snapshots keep. SAC's critics include its entropy bonus, so it has none."""
        return None

    @abstractmethod
    def learn(
        self, state: State, warm: Bool[Array, ""], hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[State, Metrics]:
        """Update after one rollout. Takes no gradient step until `warm`."""

    def init(self, policy: Policy, key: PRNGKeyArray) -> State:
        row = row_shapes(self.role, policy.memory_size)
        ring = Ring.empty(row, self.config.capacity, getattr(self.config, "prioritised", False))
        streams = self.shards * self.setup.envs * self.setup.spec.seats
        replay = Replay(ring, jnp.zeros(streams, int), jnp.zeros((), int))
        return State(
            policy.normaliser, Moments.empty(1), self.init_networks(policy.actor, key), replay
        )

    def policy(self, state: State) -> Policy:
        value = self.value(state.learnt, state.typical_reward)
        return Policy(state.normaliser, self.actor(state.learnt), value)

    def inherit(self, state: State, parent: State) -> State:
        return parent._replace(replay=state.replay)

    def add_transitions(
        self, state: State, rows: Transition, follows: Bool[Array, " rows"]
    ) -> State:
        """Add transitions from a file. Each counts as one warm-up step."""
        ring, used = state.replay.ring, jnp.ones_like(follows)
        ring = ring.add(rows, used, jnp.where(follows, jnp.roll(ring.serials(used), 1), NO_ROW))
        return self._update_statistics(
            state, state.replay._replace(ring=ring), rows, used, len(used)
        )

    def update(
        self, state: State, trajectory: Trajectory, hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[State, Metrics]:
        memory_size = state.replay.ring.slots.rows.memory.shape[-1]
        whole = self.all_gather(trajectory, axis=1)
        played = transitions(whole, self.setup.spec, self.role, memory_size)
        # A member that diverges is replaced but keeps its replay, which must stay finite.
        used = played.complete & is_finite(played.rows)
        replay = state.replay.including(played, used)
        state = self._update_statistics(state, replay, played.rows, used, self.rollout_steps)
        # Steps, and not rows, so that all members warm up together.
        state, metrics = self.learn(state, state.replay.steps >= self.config.warm_up, hyper, key)
        # NaN where rows were dropped, so that the loop sees the member as diverged.
        size = jnp.where((used == played.complete).all(), replay.ring.size, jnp.nan)
        metrics = {**metrics, "lr": annealed(hyper, "lr"), "replay_rows": size}
        return state, {name: value / self.shards for name, value in metrics.items()}

    @property
    def shards(self) -> int:
        return jax.lax.psum(1, self.setup.axes)

    @property
    def rollout_steps(self) -> int:
        return self.shards * self.setup.envs * self.setup.rollout_length

    def per_device(self, rows: int) -> int:
        """This device's part of `rows`."""
        return -(-rows // self.shards)

    def all_gather(self, tree: Any, axis: int = 0) -> Any:
        axes = self.setup.axes
        return jax.lax.all_gather(tree, axes, axis=axis, tiled=True) if axes else tree

    def train_state(self, networks: Any, with_target: bool = True) -> TrainState:
        return TrainState(
            networks, networks if with_target else None, self._optimiser.init(networks)
        )

    def gradient_step(
        self,
        fitted: TrainState,
        loss: Callable[[Any], tuple[Array, Any]],
        hyper: Hyper,
        lr: str = "lr",
    ) -> tuple[TrainState, Any]:
        """One gradient step. Also returns the auxiliary output of `loss`."""
        gradients, extra = jax.grad(loss, has_aux=True)(fitted.networks)
        networks, optimiser = apply_gradients(
            self._optimiser,
            fitted.networks,
            fitted.optimiser,
            jax.lax.pmean(gradients, self.setup.axes),
            annealed(hyper, lr),
            hyper["max_grad_norm"],
        )
        target = fitted.target
        if target is not None:
            target = optax.incremental_update(networks, target, hyper["target_rate"])
        return TrainState(networks, target, optimiser), extra

    def gradient_steps(
        self,
        loss: Loss,
        fitted: TrainState,
        state: State,
        warm: Bool[Array, ""],
        hyper: Hyper,
        key: PRNGKeyArray,
    ) -> tuple[TrainState, Replay, Metrics]:
        """Gradient steps on batches from the buffer, for a learner with a `ModelFreeConfig`."""
        config, scaling, stored = self.config, state.scaling(hyper), state.replay.ring
        length = 1 if self.setup.network.memory == "none" else config.sequence_length
        count = self.per_device(-(-config.batch // length))
        beta = hyper["priority_beta"] + hyper["progress"] * (1 - hyper["priority_beta"])

        def step(carry: tuple, key: PRNGKeyArray) -> tuple[tuple, Metrics]:
            fitted, ring = carry[0], stored._replace(priorities=carry[1])
            draw_key, loss_key = jax.random.split(key)
            first, weight = ring.draw(count, draw_key, beta)
            rows = make_batch(ring, first, weight, scaling, config.n_step, length)
            fitted, (error, metrics) = self.gradient_step(
                fitted,
                lambda networks: loss(networks, carry[0].target, rows, hyper, loss_key),
                hyper,
            )
            if config.prioritised:
                worst = jnp.where(rows.weight > 0, jnp.abs(error), 0).reshape(length, -1).max(0)
                first, worst = self.all_gather((first, worst))
                ring = ring.update_priorities(first, worst, hyper["priority_alpha"])
            return (fitted, ring.priorities), metrics

        carry = (fitted, stored.priorities)
        (fitted, priorities), metrics = repeat(step, carry, warm * config.gradient_steps, key)
        return fitted, state.replay._replace(ring=stored._replace(priorities=priorities)), metrics

    def _update_statistics(
        self, state: State, replay: Replay, rows: Transition, used: Array, steps: int
    ) -> State:
        return state._replace(
            normaliser=state.normaliser.including(rows.obs, used),
            rewards=state.rewards.including(rows.reward[:, None], used & (rows.reward != 0)),
            replay=replay._replace(steps=jnp.minimum(replay.steps + steps, _MAX_STEPS)),
        )
