"""One member's training as pure functions: what the engine compiles and spreads over devices."""

import copy
import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from sparring.agents.keys import as_key
from sparring.agents.policy import Policies, Policy
from sparring.agents.rows import where_rows
from sparring.agents.weights import PolicySpec
from sparring.config.schema import RunConfig
from sparring.core.references import import_callable
from sparring.learners.contract import Hyper, Learner, Metrics, Setup
from sparring.learners.registry import learner_class
from sparring.rollout.checks import Violations
from sparring.rollout.collector import Act, Collector, CollectorState, EpisodeStats
from sparring.rollout.runtime import EnvRuntime
from sparring.rollout.seating import Opponents
from sparring.training.device.placement import ENVS


class MemberState(NamedTuple):
    learners: dict[str, Any]  # by role name
    games: CollectorState


class RoundInputs(NamedTuple):
    """What one member is to do in a round. All of it is data, so no round recompiles."""

    key: Int[Array, " 2"]
    hyper: Hyper
    progress_per_update: Float[Array, ""]
    opponents: Opponents | None


class RoundMetrics(NamedTuple):
    metrics: dict[str, Metrics]  # by role name; means over the round's updates
    episode_stats: EpisodeStats
    slots_in_play: Bool[Array, " slots"]
    violations: Violations


def learners_functions(config: RunConfig) -> dict[str, Any]:
    return {name: import_callable(each) for name, each in config.learner.references.items()}


class Member:
    """Each of `shards` devices runs these on its share of the member's environments."""

    def __init__(self, config: RunConfig, runtime: EnvRuntime, shards: int = 1) -> None:
        self.roles, self.network = runtime.spec.roles, config.network
        self.calls_python = runtime.calls_python_with(config.league.bots)
        self.axes = (ENVS,) if shards > 1 else ()
        envs, length = config.rollout.envs // shards, config.rollout.length
        shared = (envs, length, self.axes, learners_functions(config))
        self.learners: dict[str, Learner] = {
            role.name: learner_class(config.learner.kind)(
                Setup(config.learner, self.network, runtime.spec, role, *shared)
            )
            for role in self.roles
        }
        policies = PolicySpec(spec=runtime.spec, network=self.network).template.values()
        memory_size = max(policy.memory_size for policy in policies)
        memory_size *= config.learner.memory_copies(self.network)
        self.collector = Collector(
            runtime,
            config.rollout.model_copy(update={"envs": envs}),
            max(memory_size, 1) if config.league.bots else memory_size,  # a bot needs one entry
            config.league.slots,
            config.league.self_share,
            team_of_seat=config.learner.credit_teams(runtime.spec),
        )

    def on_device(self, device: Array, index: Array) -> "Member":
        """The device's member number `index`, which has games of its own in the workers."""
        bound, runtime = copy.copy(self), self.collector.runtime.on_device(device, index)
        bound.collector = dataclasses.replace(self.collector, runtime=runtime)
        return bound

    def init(
        self,
        key: PRNGKeyArray,
        offered: Array,
        given: Policies | None,
        used: ArrayLike = True,
        afresh: ArrayLike = False,
    ) -> MemberState:
        """From the `given` weights, unless there are none or it is to start `afresh`."""
        states = {}
        game_key, *role_keys = jax.random.split(key, 1 + len(self.roles))
        for role, role_key in zip(self.roles, role_keys, strict=True):
            policy_key, learner_key = jax.random.split(role_key)
            policy = Policy.fresh(role, self.network, policy_key)
            if given:
                policy = where_rows(jnp.asarray(afresh), policy, given[role.name])
            states[role.name] = self.learners[role.name].init(policy, learner_key)
        games = self.collector.start(
            self._act(states), offered, self._for_this_shard(game_key), used
        )
        return MemberState(states, games)

    def policies(self, state: MemberState) -> Policies:
        return {name: self.learners[name].policy(state.learners[name]) for name in self.learners}

    def train(
        self, state: MemberState, inputs: RoundInputs, updates: Int[Array, ""]
    ) -> tuple[MemberState, RoundMetrics]:
        """Collect and update, `updates` times."""
        key = self._for_this_shard(as_key(inputs.key))

        @jax.jit  # traced once, for both its shapes and the loop
        def update(state: MemberState, index: Array) -> tuple[MemberState, Any, Violations]:
            play_key, *keys = jax.random.split(
                jax.random.fold_in(key, index), 1 + len(state.learners)
            )
            progress = inputs.hyper["progress"] + index * inputs.progress_per_update
            hyper = {**inputs.hyper, "progress": jnp.minimum(progress, 1)}
            games, trajectories, episode_stats = self.collector.collect(
                state.games, self._act(state.learners), inputs.opponents, play_key
            )
            states, metrics = {}, {}
            for name, trajectory, role_key in zip(self.learners, trajectories, keys, strict=True):
                states[name], metrics[name] = self.learners[name].update(
                    state.learners[name], trajectory, hyper, role_key
                )
            violations = self.collector.violations(trajectories)
            return MemberState(states, games), (metrics, episode_stats), violations

        def accumulate(index: Array, carry: tuple) -> tuple:
            state, sums, worst = carry
            state, values, violations = update(state, index)
            sums = jax.tree.map(jnp.add, sums, values)
            return state, sums, jax.tree.map(jnp.maximum, worst, violations)

        first = jnp.zeros((), int)
        shapes = update.eval_shape(state, first)[1:]
        zeros = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)
        state, sums, violations = jax.lax.fori_loop(first, updates, accumulate, (state, *zeros))
        metrics, episode_stats = sums

        metrics = jax.tree.map(lambda total: total / updates, metrics)
        in_play = self.collector.slots_in_play(state.games).astype(int)
        metrics, episode_stats, in_play = jax.lax.psum((metrics, episode_stats, in_play), self.axes)
        violations = jax.lax.pmax(violations, self.axes)
        return state, RoundMetrics(metrics, episode_stats, in_play > 0, violations)

    def inherit(
        self, state: MemberState, parent: dict[str, Any], copies: Bool[Array, ""]
    ) -> MemberState:
        """Take a parent's training state. The games go on, without their open decisions."""
        child = {
            name: learner.inherit(state.learners[name], parent[name])
            for name, learner in self.learners.items()
        }
        games = state.games._replace(carried=tuple(one.dropped() for one in state.games.carried))
        return where_rows(copies, MemberState(child, games), state)

    def _for_this_shard(self, key: PRNGKeyArray) -> PRNGKeyArray:
        return jax.random.fold_in(key, jax.lax.axis_index(self.axes)) if self.axes else key

    def _act(self, states: dict[str, Any]) -> Act:
        return lambda role, *rows: self.learners[role.name].act(states[role.name], *rows)
