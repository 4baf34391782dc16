"""Model-based policy optimisation (Janner et al. 2019): SAC on short imagined rollouts."""

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray
from pydantic import Field

from sparring.agents.policy import Actor, Policy
from sparring.agents.records import Observation
from sparring.agents.rows import where_rows
from sparring.core.errors import UsageError
from sparring.core.spaces import EnvSpec, Role
from sparring.learners import sac
from sparring.learners.contract import Hyper, Metrics
from sparring.learners.replay.batches import make_batch
from sparring.learners.replay.config import SQUASHED_NETWORK
from sparring.learners.replay.dynamics import Model, ModelScaler
from sparring.learners.replay.learner import State, TrainState, repeat
from sparring.learners.replay.model_based import Ensemble, ModelConfig, ModelLearner
from sparring.learners.replay.ring import MAX_ROWS, Ring
from sparring.learners.replay.transitions import Transition, is_finite, row_bytes, row_shapes
from sparring.nets.config import NetworkConfig
from sparring.nets.distributions import draw_flat, within_bounds

_FUNCTIONS = ("reward_function", "termination_function")
_TEST_ROWS = 7


class MBPOConfig(sac.EntropyTargets, ModelConfig):
    kind: Literal["mbpo"] = Field(default="mbpo", description="the algorithm")
    models: int = Field(default=4, ge=1, le=64, description="dynamics models in the ensemble")
    elites: int = Field(
        default=3, ge=1, description="how many of the best models generate rollouts"
    )
    rollouts: int = Field(
        default=256, ge=1, le=2**20, description="model rollouts after each real rollout"
    )
    horizon: int = Field(default=4, ge=1, le=1000, description="maximum length of a model rollout")
    horizon_share: float = Field(
        default=0.5,
        gt=0,
        le=1,
        description="fraction of training over which rollouts grow from 1 step to `horizon`",
    )
    imagined_capacity: int = Field(
        default=20_000, ge=1, le=MAX_ROWS, description="size of the buffer of model transitions"
    )
    real_share: float = Field(
        default=0.1, ge=0, le=1, description="fraction of real transitions in each SAC batch"
    )
    reward_function: str | None = Field(
        default=None,
        description="`FILE.py:NAME` of f(obs, action, next_obs); if unset, the reward is learnt",
    )
    termination_function: str | None = Field(
        default=None, description="like `reward_function`, for whether an episode ends"
    )

    fixed = (*ModelConfig.fixed, "models", "imagined_capacity")

    @classmethod
    def defaults(cls, spec: EnvSpec) -> dict[str, Any]:
        return {
            "learner": {"capacity": cls.capacity_for(spec), "warm_up": 400, "gradient_steps": 64},
            "network": SQUASHED_NETWORK,
            "rollout": {"envs": 4, "length": 8},
        }

    @property
    def references(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in _FUNCTIONS if getattr(self, name)}

    def check_run(self, network: NetworkConfig, envs: int, length: int) -> None:
        super().check_run(network, envs, length)
        if self.elites > self.models:
            raise ValueError(
                f"learner.elites is {self.elites}, but learner.models is {self.models}. Lower it."
            )

    def check_functions(self, functions: Mapping[str, Callable[..., Any]], spec: EnvSpec) -> None:
        for role, (name, function) in itertools.product(spec.roles, functions.items()):
            what, row = f"learner.{name}={getattr(self, name)}", row_shapes(role, 0)
            rows = jax.tree.map(lambda leaf: leaf.update(shape=(_TEST_ROWS, *leaf.shape)), row)
            try:
                shape = jax.eval_shape(
                    functools.partial(_call_user_function, function, role), rows
                ).shape
            except Exception as error:  # the user's code may raise anything
                cause = str(error).partition("\n")[0].rstrip(".")
                raise UsageError(
                    f"{what} failed with {type(error).__name__}: {cause}. "
                    "It takes batches (obs, action, next_obs), and must use jax.numpy."
                ) from error
            if shape != (_TEST_ROWS,):
                raise UsageError(
                    f"{what} gave shape {shape} for {_TEST_ROWS} rows. Return one value a row."
                )

    def rows_per_step(self, rollout_rows: int) -> float:
        return max(4 * self.batch, self.models * max(self.batch, self.rollouts))

    def replay_bytes(self, role: Role, memory_size: int) -> int:
        return (self.capacity + self.imagined_capacity) * row_bytes(role, memory_size)


def _call_user_function(function: Callable[..., Any], role: Role, rows: Transition) -> Array:
    """The user's function sees observations and actions in the game's own units."""

    def shown(obs: Observation) -> Any:
        own = {field.name: obs[field.name] for field in role.given}
        return own["obs"] if list(own) == ["obs"] else own

    action = within_bounds(role.action, rows.action).continuous
    return jnp.asarray(function(shown(rows.obs), action, shown(rows.next_obs)))


def horizon_at(hyper: Hyper, longest: int) -> Int[Array, ""]:
    grown = jnp.minimum(hyper["progress"] / hyper["horizon_share"], 1)
    return 1 + jnp.round(grown * (longest - 1)).astype(int)


def real_rows(share: Array, count: int, key: PRNGKeyArray) -> Bool[Array, " count"]:
    """Which rows of a batch are real. Rounds at random, so that the mean share is exact."""
    return jnp.arange(count) + jax.random.uniform(key, maxval=0.999) < share * count


class MBPOState(NamedTuple):
    soft: TrainState
    ensemble: Ensemble
    imagined: Ring


class MBPO(ModelLearner):
    Config = MBPOConfig

    def init_networks(self, actor: Actor, key: PRNGKeyArray) -> MBPOState:
        soft_key, model_key = jax.random.split(key)
        return MBPOState(
            self.train_state(sac.Networks.create(actor, self.setup, soft_key)),
            self.init_ensemble(self.config.models, model_key),
            Ring.empty(row_shapes(self.role, 0), self.config.imagined_capacity),
        )

    def actor(self, learnt: MBPOState) -> Actor:
        return learnt.soft.networks.actor

    def learn(
        self, state: State, warm: Bool[Array, ""], hyper: Hyper, key: PRNGKeyArray
    ) -> tuple[State, Metrics]:
        config, scaling, real = self.config, state.scaling(hyper), state.replay.ring
        model_key, rollout_key, soft_key = jax.random.split(key, 3)
        ensemble, scaler, metrics = self.fit_ensemble(
            state.learnt.ensemble, state, warm, hyper, model_key
        )
        horizon = warm * (real.size > 0) * horizon_at(hyper, config.horizon)
        imagined = self.imagine(state, ensemble.best(config.elites), scaler, horizon, rollout_key)
        count = self.per_device(config.batch)

        def step(fitted: TrainState, key: PRNGKeyArray) -> tuple[TrainState, Metrics]:
            real_key, imagined_key, share_key, loss_key = jax.random.split(key, 4)
            rows = where_rows(
                real_rows(hyper["real_share"], count, share_key),
                make_batch(real, *real.draw(count, real_key), scaling),
                make_batch(imagined, *imagined.draw(count, imagined_key), scaling),
            )
            stepped, (_, metrics) = self.gradient_step(
                fitted, lambda own: sac.loss(own, fitted.target, rows, hyper, loss_key), hyper
            )
            return stepped, metrics

        soft, more = repeat(step, state.learnt.soft, warm * config.gradient_steps, soft_key)
        state = state._replace(learnt=MBPOState(soft, ensemble, imagined))
        return state, {**metrics, **more, "horizon": horizon}

    def imagine(
        self, state: State, elites: Model, scaler: ModelScaler, horizon: Array, key: PRNGKeyArray
    ) -> Ring:
        """Add model rollouts from real states. One that terminates restarts from its state."""
        real, policy = state.replay.ring, self.policy(state)
        start_key, steps_key = jax.random.split(key)
        first = real.read(real.draw(self.per_device(self.config.rollouts), start_key)[0])

        def step(carry: tuple[Ring, Observation], key: PRNGKeyArray) -> tuple[tuple, Metrics]:
            rows = self._imagined_step(policy, elites, scaler, first._replace(obs=carry[1]), key)
            gathered = self.all_gather(rows)
            obs = where_rows(rows.terminated, first.obs, rows.next_obs)
            return (carry[0].add(gathered, is_finite(gathered)), obs), {}

        return repeat(step, (state.learnt.imagined, first.obs), horizon, steps_key)[0][0]

    def _imagined_step(
        self, policy: Policy, elites: Model, scaler: ModelScaler, at: Transition, key: PRNGKeyArray
    ) -> Transition:
        action_key, elite_key, noise_key = jax.random.split(key, 3)
        action = policy(at.memory, at.obs, at.legal)[1].sample(action_key)
        inputs = scaler.inputs(at.obs, action.continuous)
        elite = jax.random.randint(elite_key, (len(inputs),), 0, self.config.elites)
        predictions = jax.vmap(lambda model: model(inputs))(elites)
        prediction = jax.tree.map(lambda leaf: leaf[elite, jnp.arange(len(elite))], predictions)
        outcome = prediction.outcome(draw_flat(jax.random.normal, noise_key, prediction.mean.shape))
        following, reward = scaler.after(at.obs, outcome)
        rows = at._replace(
            action=action, reward=reward, next_obs=following, terminated=prediction.termination > 0
        )
        given = {
            name: _call_user_function(each, self.role, rows)
            for name, each in self.setup.functions.items()
        }
        return rows._replace(
            reward=given.get("reward_function", rows.reward).astype(float),
            terminated=given.get("termination_function", rows.terminated).astype(bool),
        )
