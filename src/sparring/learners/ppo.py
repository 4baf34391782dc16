"""Proximal policy optimisation (Schulman et al. 2017), with action masks and memory."""

import functools
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from sparring.agents.normaliser import Moments, Normaliser, summarise
from sparring.agents.policy import Actor, Features, Legal, Memory, Policy
from sparring.agents.records import NOBODY, Decisions, Movers, Observation, Trajectory
from sparring.agents.rows import merge_axes, split_axis
from sparring.agents.value import Value
from sparring.core.errors import UsageError
from sparring.learners.averaging import Average
from sparring.learners.config import PPOConfig
from sparring.learners.contract import Hyper, Learner, Metrics
from sparring.learners.critics import CreditAssignment, Critic, Networks, SeatCredit
from sparring.learners.curiosity import Curiosity
from sparring.learners.optimisers import annealed, apply_gradients, holding_trunks, make_optimiser
from sparring.learners.returns import Values
from sparring.learners.sequences import SequenceLayout, fold_trajectory, unroll
from sparring.nets.distributions import Action, Distribution
from sparring.nets.layers import Dense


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


class Minibatch(NamedTuple):
    """What PPO's loss is computed from, with one row for each move."""

    distribution: Distribution
    """The policy's current distribution, with `entropy()`, `log_prob(action)` and `log_probs`."""
    action: Action
    """The move that was made."""
    log_ratio: Float[Array, " rows"]
    """Its log probability now, minus that when it was made."""
    advantage: Float[Array, " rows"]
    """Its standardised advantage."""
    value_error: Float[Array, "rows estimates"]
    """The critic's estimates minus their standardised targets, shaped (rows, estimates)."""
    features: Features
    """What the policy's head reads, shaped (rows, features)."""

    @property
    def ratio(self) -> Float[Array, " rows"]:
        """The probability ratio, capped so that it stays finite."""
        return jnp.exp(jnp.minimum(self.log_ratio, 20))


class PPO(Learner):
    """Proximal policy optimisation. To change its objective, override `policy_loss` or `loss`."""

    Config: ClassVar[type[PPOConfig]] = PPOConfig
    """PPO's settings. Subclass it to add your own."""
    config: PPOConfig
    _credit: CreditAssignment = SeatCredit()

    def policy_loss(self, batch: Minibatch, hyper: Hyper) -> Float[Array, " rows"]:
        """Return the clipped objective's loss for each row."""
        clipped = jnp.clip(batch.ratio, 1 - hyper["clip"], 1 + hyper["clip"])
        return -jnp.minimum(batch.ratio * batch.advantage, clipped * batch.advantage)

    def loss(
        self, batch: Minibatch, hyper: Hyper
    ) -> tuple[Float[Array, " rows"], dict[str, Array]]:
        """Return the whole loss for each row, and a dict of metrics for each row.

        PPO averages both over the rows that it trains on. The other rows are padding.
        """
        metrics = {
            "policy_loss": self.policy_loss(batch, hyper),
            "value_loss": 0.5 * jnp.square(batch.value_error).sum(-1),
            "entropy": batch.distribution.entropy(),
            "kl": batch.ratio - 1 - batch.log_ratio,
            "clip_fraction": jnp.abs(batch.ratio - 1) > hyper["clip"],
        }
        self._require_rows("policy_loss", metrics["policy_loss"], batch)
        uniform_pull = annealed(hyper, "uniform_pull", "final_entropy_share")
        total = (
            hyper["actor_weight"] * metrics["policy_loss"]
            + hyper["critic_weight"] * metrics["value_loss"]
            - annealed(hyper, "entropy_weight", "final_entropy_share") * metrics["entropy"]
            - uniform_pull * batch.distribution.mean_log_prob()
        )
        return total, metrics

    def init(self, policy: Policy, key: PRNGKeyArray) -> PPOState:
        """Add a critic and an optimiser to the policy."""
        role, network, signals = self.setup.role, self.setup.network, self.config.signals
        trunk_key, head_key = jax.random.split(key)
        head = self._credit.head(policy.actor.trunk.width, len(signals.used), head_key)
        critic = Critic(role, network, head, trunk_key)
        optimiser = make_optimiser(self.config.optimiser).init((policy.actor, critic))
        curiosity_key = jax.random.fold_in(key, 2)
        curiosity = Curiosity.fresh(role, network, curiosity_key) if signals.curiosity else None
        average = Average.of(policy.actor) if self.config.average else None
        # Values are 0 until the first update has measured the returns' scale.
        returns = Moments.empty(len(signals.used), deviation=0)
        return PPOState(policy, critic, returns, optimiser, curiosity, average)

    def policy(self, state: PPOState) -> Policy:
        """Return the policy, or its running average, with the critic as its value."""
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

    def act(
        self, state: PPOState, memory: Memory, obs: Observation, legal: Legal
    ) -> tuple[Memory, Distribution, Array]:
        """Run the actor and the critic. The extras are the critic's values."""
        both = Networks(state.policy.actor, state.critic)
        memory, features = both.step_memory(memory, both.encode(state.policy.normaliser(obs)))
        extras = self._credit.extras(state.critic.head, state.returns, features[1])
        return memory, both.actor.distribution(features[0], legal), extras

    def update(
        self, state: PPOState, trajectory: Trajectory, hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[PPOState, Metrics]:
        """Compute advantages, then take a step against `loss` on each minibatch of each epoch."""
        axes = self.setup.axes
        curiosity, trajectory = self._with_signals(state, trajectory, hyper, key)
        samples, used, returns = self._samples(state, trajectory, hyper)
        optimiser = make_optimiser(self.config.optimiser)
        lr = annealed(hyper, "lr")
        mean_loss = functools.partial(self._mean_loss, state.policy.normaliser, hyper)
        # Until returns differ, the loss asks for constant outputs, and would kill every ReLU.
        no_return_differs = (returns.deviation == 0).all()

        def step(
            carry: tuple, sample: Sample, weights: Array, sequences: SequenceLayout | None
        ) -> tuple:
            networks, optimiser_state, totals, steps = carry
            gradients, metrics = jax.grad(mean_loss, has_aux=True)(
                networks, sample, weights, sequences
            )
            gradients = holding_trunks(jax.lax.psum(gradients, axes), no_return_differs)
            stepped = apply_gradients(
                optimiser, networks, optimiser_state, gradients, lr, hyper["max_grad_norm"]
            )
            return *stepped, jax.tree.map(jnp.add, totals, metrics), steps + 1

        networks = (state.policy.actor, state.critic)
        _, names = jax.eval_shape(mean_loss, networks, *merge_axes((samples, used), 3))
        totals = dict.fromkeys(names, jnp.zeros(()))
        (actor, critic), optimiser_state, totals, steps = fold_trajectory(
            step,
            (networks, state.optimiser, totals, 0),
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

    def _mean_loss(
        self,
        normaliser: Normaliser,
        hyper: Hyper,
        networks: tuple[Actor, Critic],
        sample: Sample,
        weights: Float[Array, " rows"],
        sequences: SequenceLayout | None = None,
    ) -> tuple[Array, Metrics]:
        both, played = Networks(*networks), sample.decisions
        features = both.encode(normaliser(played.movers.obs))
        if sequences and both.actor.cell:
            features = unroll(both.step_memory, played.memory, features, sequences)
        distribution = both.actor.distribution(features[0], played.movers.legal)
        errors = self._credit.estimates(both.critic.head, features[1], played) - sample.target
        errors = jnp.moveaxis(errors, -2, 0).reshape(len(weights), -1)
        # An opponent's move, used as padding, can have a ratio that overflows.
        log_ratio = jnp.where(
            weights > 0, distribution.log_prob(played.action) - played.log_prob, 0
        )
        batch = Minibatch(
            distribution, played.action, log_ratio, sample.advantage, errors, features[0]
        )
        found = self.loss(batch, hyper)
        if not (isinstance(found, tuple) and len(found) == 2 and isinstance(found[1], dict)):
            raise UsageError(f"{type(self).__name__}.loss must return (loss, a dict of metrics).")
        self._require_rows("loss", found, batch)
        return jax.tree.map(lambda values: jnp.sum(weights * values), found)

    def _require_rows(self, method: str, found: Any, batch: Minibatch) -> None:
        """A subclass's mean would count the padding, and a column would broadcast to a square."""
        for shape in set(map(jnp.shape, jax.tree.leaves(found))) - {batch.advantage.shape}:
            raise UsageError(
                f"{type(self).__name__}.{method} returned shape {shape}. It must return one number "
                f"for each row, in shape {batch.advantage.shape}."
            )

    @property
    def _min_span(self) -> int | None:
        return 1 if self._credit.needs_whole_steps else None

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
        advantage, target, known = self._credit.assign(
            state.critic.head,
            state.returns,
            trajectory,
            self._final_values(state, trajectory),
            signals.discounts(hyper["discount"]),
            hyper["gae_lambda"],
        )
        used = known & trajectory.decisions.trainable
        weights = signals.weights(hyper["progress"])
        advantage = (advantage * weights).sum(-1, keepdims=True)
        summary = summarise(*merge_axes((jnp.concatenate([target, advantage], -1), used), 3), axes)
        returns = state.returns.merged(summary[..., :-1])
        spread = Moments.empty(1).merged(summary[..., -1:])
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
            return self._credit.values(state.critic.head, state.returns, extras, seat)

        def values_if_truncated(step: tuple[Movers, Memory]) -> Array:
            zeros = jnp.zeros((*step[0].seat.shape, len(state.returns.mean)))
            return jax.lax.cond(jnp.any(step[0].seat != NOBODY), values, lambda _: zeros, step)

        return jax.lax.map(values_if_truncated, (trajectory.final, trajectory.final_memory))
