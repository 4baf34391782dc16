"""Proximal policy optimisation (Schulman et al. 2017), with action masks and memory."""

import dataclasses
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from sparring.agents.normaliser import Moments, Normaliser
from sparring.agents.policy import Actor, Legal, Memory, Policy
from sparring.agents.records import NOBODY, Decisions, Movers, Observation, Trajectory
from sparring.agents.rows import merge_axes, split_axis
from sparring.agents.value import Value
from sparring.learners.averaging import Average
from sparring.learners.config import PPOConfig
from sparring.learners.contract import Hyper, Metrics, Setup
from sparring.learners.critics import CreditAssignment, Critic, Networks, SeatCredit
from sparring.learners.curiosity import Curiosity
from sparring.learners.optimisers import annealed, apply_gradients, make_optimiser
from sparring.learners.returns import Values
from sparring.learners.sequences import SequenceLayout, fold_trajectory, unroll
from sparring.nets.distributions import Distribution
from sparring.nets.layers import Dense

_METRICS = ("policy_loss", "value_loss", "entropy", "kl", "clip_fraction")
_BY_SEAT = SeatCredit()


class PPOState(NamedTuple):
    policy: Policy
    critic: Critic
    returns: Moments
    optimiser: Any
    curiosity: Curiosity | None
    average: Average | None


class Sample(NamedTuple):
    decisions: Decisions
    advantage: Float[Array, " rows"]
    target: Float[Array, "rows signals"]


def loss(
    networks: tuple[Actor, Critic],
    normaliser: Normaliser,
    sample: Sample,
    weights: Float[Array, " rows"],
    hyper: Hyper,
    sequences: SequenceLayout | None = None,
    credit: CreditAssignment = _BY_SEAT,
) -> tuple[Array, Metrics]:
    both, played = Networks(*networks), sample.decisions
    features = both.encode(normaliser(played.movers.obs))
    if sequences and both.actor.cell:
        features = unroll(both.step_memory, played.memory, features, sequences)
    distribution = both.actor.distribution(features[0], played.movers.legal)
    estimates = credit.estimates(both.critic.head, features[1], played)

    # An opponent's move, used as padding, can have a ratio that overflows.
    log_ratio = jnp.where(weights > 0, distribution.log_prob(played.action) - played.log_prob, 0)
    ratio = jnp.exp(jnp.minimum(log_ratio, 20))
    clipped = jnp.clip(ratio, 1 - hyper["clip"], 1 + hyper["clip"])
    by_row = {
        "policy_loss": -jnp.minimum(ratio * sample.advantage, clipped * sample.advantage),
        "value_loss": 0.5 * jnp.square(estimates - sample.target).sum(-1),
        "entropy": distribution.entropy(),
        "kl": ratio - 1 - log_ratio,
        "clip_fraction": ratio != clipped,
    }
    means = {name: jnp.sum(weights * values) for name, values in by_row.items()}
    total = (
        hyper["actor_weight"] * means["policy_loss"]
        + hyper["critic_weight"] * means["value_loss"]
        - annealed(hyper, "entropy_weight", "final_entropy_share") * means["entropy"]
    )
    return total, means


@dataclasses.dataclass(frozen=True)
class PPO:
    setup: Setup
    credit: CreditAssignment = _BY_SEAT

    @property
    def config(self) -> PPOConfig:
        return self.setup.config

    def init(self, policy: Policy, key: PRNGKeyArray) -> PPOState:
        role, network, signals = self.setup.role, self.setup.network, self.config.signals
        trunk_key, head_key = jax.random.split(key)
        head = self.credit.head(policy.actor.trunk.width, len(signals.used), head_key)
        critic = Critic(role, network, head, trunk_key)
        optimiser = make_optimiser(self.config.optimiser).init((policy.actor, critic))
        curiosity_key = jax.random.fold_in(key, 2)
        curiosity = Curiosity.fresh(role, network, curiosity_key) if signals.curiosity else None
        average = Average.of(policy.actor) if self.config.average else None
        # Values are 0 until the first update has measured the returns' scale.
        returns = Moments.empty(len(signals.used), deviation=0)
        return PPOState(policy, critic, returns, optimiser, curiosity, average)

    def policy(self, state: PPOState) -> Policy:
        actor = (state.average or state.policy).actor
        return Policy(state.policy.normaliser, actor, self._value(state))

    def _value(self, state: PPOState) -> Value | None:
        """The critic of the game's own reward. POCA's needs the whole team, so it has none."""
        critic, returns = state.critic, state.returns
        if not isinstance(critic.head, Dense):
            return None
        head = jax.tree.map(lambda leaf: leaf[..., :1], critic.head)
        # A shared head was fitted to the features of the latest actor, and not of the average.
        body = state.policy.actor if state.average and not critic.trunk else critic
        return Value(head, returns.deviation[..., 0], returns.mean[..., 0], body.trunk, body.cell)

    def with_value(self, state: PPOState, value: Value) -> PPOState:
        """Start the critic from a snapshot's value, if that came from a critic like this one."""
        critic, returns = state.critic, state.returns
        needs_its_trunk = value.trunk and not (critic.trunk or state.average)
        if not isinstance(critic.head, Dense) or value.per_logit is not None or needs_its_trunk:
            return state
        body = (value if value.trunk else state.policy.actor) if critic.trunk else critic
        head = jax.tree.map(lambda own, new: own.at[..., :1].set(new), critic.head, value.head)
        critic = eqx.tree_at(
            lambda own: (own.head, own.trunk, own.cell),
            critic,
            (head, body.trunk, body.cell),
            is_leaf=lambda leaf: leaf is None,
        )
        mean, scale = returns.mean.at[0].set(value.shift), returns.deviation.at[0].set(value.scale)
        return state._replace(critic=critic, returns=Moments(returns.count, mean, scale))

    def inherit(self, state: PPOState, parent: PPOState) -> PPOState:
        return parent

    def act(
        self, state: PPOState, memory: Memory, obs: Observation, legal: Legal
    ) -> tuple[Memory, Distribution, Array]:
        both = Networks(state.policy.actor, state.critic)
        memory, features = both.step_memory(memory, both.encode(state.policy.normaliser(obs)))
        extras = self.credit.extras(state.critic.head, state.returns, features[1])
        return memory, both.actor.distribution(features[0], legal), extras

    def update(
        self, state: PPOState, trajectory: Trajectory, hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[PPOState, Metrics]:
        axes = self.setup.axes
        curiosity, trajectory = self._with_signals(state, trajectory, hyper, key)
        samples, used, returns = self._samples(state, trajectory, hyper)
        optimiser = make_optimiser(self.config.optimiser)
        lr = annealed(hyper, "lr")

        def step(
            carry: tuple, sample: Sample, weights: Array, sequences: SequenceLayout | None
        ) -> tuple:
            networks, optimiser_state, totals, steps = carry
            gradients, metrics = jax.grad(loss, has_aux=True)(
                networks, state.policy.normaliser, sample, weights, hyper, sequences, self.credit
            )
            gradients = jax.lax.psum(gradients, axes)
            stepped = apply_gradients(
                optimiser, networks, optimiser_state, gradients, lr, hyper["max_grad_norm"]
            )
            return *stepped, jax.tree.map(jnp.add, totals, metrics), steps + 1

        totals = dict.fromkeys(_METRICS, jnp.zeros(()))
        (actor, critic), optimiser_state, totals, steps = fold_trajectory(
            step,
            ((state.policy.actor, state.critic), state.optimiser, totals, 0),
            trajectory,
            samples,
            used,
            key,
            self.setup,
            self.config.sequence_length if state.policy.memory_size else self._min_span,
        )
        # Updated last, so that the first minibatch is normalised as the rollout was.
        seen = merge_axes((trajectory.decisions.movers.obs, used), 3)
        policy = Policy(state.policy.normaliser.including(*seen, axes), actor)
        metrics = {name: total / jnp.maximum(steps, 1) for name, total in totals.items()}
        average = state.average and state.average.including(actor)
        state = PPOState(policy, critic, returns, optimiser_state, curiosity, average)
        return state, {**metrics, "lr": lr / jax.lax.psum(1, axes)}

    @property
    def _min_span(self) -> int | None:
        return 1 if self.credit.needs_whole_steps else None

    def _with_signals(
        self, state: PPOState, trajectory: Trajectory, hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[Curiosity | None, Trajectory]:
        """The trajectory with one column of rewards for each of the learner's signals."""
        signals, curiosity = self.config.signals, state.curiosity
        columns = [trajectory.reward[..., :1]]
        if signals.shaping:
            columns.append(trajectory.reward[..., self.setup.spec.signals.index("shaping"), None])
        if curiosity:
            discount, key = signals.discounts(hyper["discount"])[-1], jax.random.fold_in(key, 2**16)
            curiosity, novelty = curiosity.observe(
                state.policy.normaliser, trajectory, discount, key, self.setup.axes
            )
            columns.append(novelty)
        return curiosity, trajectory._replace(reward=jnp.concatenate(columns, -1))

    def _samples(
        self, state: PPOState, trajectory: Trajectory, hyper: Hyper
    ) -> tuple[Sample, Bool[Array, "time envs movers"], Moments]:
        """Standardised advantages and targets, and which decisions to train on."""
        signals, axes = self.config.signals, self.setup.axes
        advantage, target, known = self.credit.assign(
            state.critic.head,
            state.returns,
            trajectory,
            self._final_values(state, trajectory),
            signals.discounts(hyper["discount"]),
            hyper["gae_lambda"],
        )
        used = known & trajectory.decisions.trainable
        returns = state.returns.including(*merge_axes((target, used), 3), axes)
        weights = signals.weights(hyper["progress"])
        advantage = (advantage * weights).sum(-1, keepdims=True)
        spread = Moments.empty(1).including(*merge_axes((advantage, used), 3), axes)
        # If all moves are equally good, advantages are only rounding error: do not amplify it.
        negligible = jnp.sum(weights * (1e-4 * returns.deviation + 1e-6 * jnp.abs(returns.mean)))
        advantage = ((advantage - spread.mean) / jnp.maximum(spread.scale, negligible))[..., 0]
        if state.average:
            drift = state.average.drift(state.policy.normaliser, trajectory.decisions)
            advantage -= hyper["average_pull"] * jnp.where(used, drift, 0)
        # Unused rows are outside the moments, and their weight of 0 would not cancel an infinity.
        advantage = jnp.where(used, advantage, 0)
        target = jnp.where(used[..., None], returns.standardised(target), 0)
        return Sample(trajectory.decisions._replace(extras=None), advantage, target), used, returns

    def _final_values(self, state: PPOState, trajectory: Trajectory) -> Values | None:
        if trajectory.final is None:
            return None

        def values(step: tuple[Movers, Memory]) -> Array:
            seat, (final, memory) = step[0].seat, merge_axes(step)
            extras = split_axis(self.act(state, memory, final.obs, final.legal)[2], seat.shape)
            return self.credit.values(state.critic.head, state.returns, extras, seat)

        def values_if_truncated(step: tuple[Movers, Memory]) -> Array:
            zeros = jnp.zeros((*step[0].seat.shape, len(state.returns.mean)))
            return jax.lax.cond(jnp.any(step[0].seat != NOBODY), values, lambda _: zeros, step)

        return jax.lax.map(values_if_truncated, (trajectory.final, trajectory.final_memory))
