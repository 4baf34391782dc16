"""JaxMARL's games. It is an extra, so it is imported only to make one."""

import io
from collections.abc import Mapping
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, PRNGKeyArray

from sparring.agents.records import NOBODY, Movers
from sparring.core.errors import UsageError
from sparring.core.spaces import SEAT, EnvSpec, Role, name_fields
from sparring.core.user_code import prints_to
from sparring.envs.arguments import checked, parameters_of
from sparring.envs.contract import Env, TimeStep
from sparring.envs.inference import (
    Position,
    RandomPlay,
    flattened,
    infer_roles_and_teams,
    roles_by_spaces,
)
from sparring.envs.layout import action_space_of, cast_like, fields_of, library_action
from sparring.envs.random_play import random_games
from sparring.nets.distributions import Action

NAMES = (
    "HeuristicEnemySMAX",
    "MPE_simple_adversary_v3",
    "MPE_simple_reference_v3",
    "MPE_simple_speaker_listener_v4",
    "MPE_simple_spread_v3",
    "MPE_simple_tag_v3",
    "SMAX",
    "coin_game",
    "hanabi",
    "overcooked_v2",
    "switch_riddle",
)

# Listing these saves compiling random play, which would never score in most of them.
_COOPERATIVE = {
    "EnemySMAX",
    "HanabiEnv",
    "Overcooked",
    "OvercookedV2",
    "SimpleReferenceMPE",
    "SimpleSpeakerListenerMPE",
    "SimpleSpreadMPE",
    "SwitchRiddle",
}
# A game's time limit, and the entry of its state that counts up to it.
_TIME_LIMITS = {"max_steps": "step", "num_outer_steps": "outer_t"}
_ALL = "__all__"
_INFERENCE = {"games": 32, "steps": 64}


def make(name: str, kwargs: Mapping[str, Any]) -> Env | None:
    """The game of this name, or None if JaxMARL has none."""
    with prints_to(io.StringIO()):  # its prints would spoil --json
        import jaxmarl

        if name not in jaxmarl.registered_envs:
            return None
        if kwargs:
            kwargs = _checked(jaxmarl, name, kwargs)
        return JaxMarlEnv(jaxmarl.make(name, **kwargs))


def wrap(made: Any) -> Env | None:
    """What a factory made, or None if it is not JaxMARL's."""
    from jaxmarl.environments import MultiAgentEnv

    return JaxMarlEnv(made) if isinstance(made, MultiAgentEnv) else None


class JaxMarlEnv(Env):
    """Built on `step_env`, since JaxMARL's `step` resets and loses the final observation."""

    def __init__(self, env: Any) -> None:
        self.env, self._agents = env, list(env.agents)
        families = {base.__name__ for base in type(env).__mro__}
        self._takes_turns = "HanabiEnv" in families  # its waiting players only pass
        self._spaces = [env.action_space(agent) for agent in self._agents]
        actions = [action_space_of(space, "JaxMARL") for space in self._spaces]
        # Shapes come from a traced step, since declared spaces are not always true.
        *self._layout, info = jax.eval_shape(self._first_step)
        self._masks = self._find_masks()
        self._limit = next((name for name in _TIME_LIMITS if hasattr(env, name)), "")
        fields = [fields_of(name_fields(obs)) for obs in self._layout[0]]
        names = [str(agent) for agent in self._agents]
        self.spec = EnvSpec(
            roles=roles_by_spaces(names, list(zip(fields, actions, strict=True))),
            simultaneous=len(names) > 1 and not self._takes_turns,
            truncates=bool(self._limit) and self._clock(self._layout[1]) is not None,
            signals=("extrinsic", "shaping") if "shaped_reward" in info else ("extrinsic",),
        )
        if len(names) == 1 or families & _COOPERATIVE:
            self.spec = self.spec.model_copy(update={"kind": "cooperative"})
        elif "SMAX" in families:
            armies = (tuple(range(env.num_allies)), tuple(range(env.num_allies, len(names))))
            self.spec = self.spec.model_copy(
                update={"kind": "competitive", "teams": armies, "stakes_vary": True}
            )
        else:
            self.spec = infer_roles_and_teams(self.spec, names, self._random_play())

    def reset(self, key: PRNGKeyArray) -> tuple[Any, TimeStep]:
        obs, state = self.env.reset(key)
        alive, no = jnp.ones(len(self._agents), bool), jnp.zeros((), bool)
        reward = jnp.zeros((len(self._agents), len(self.spec.signals)), jnp.float32)
        return self._time_step(obs, state, alive, reward, no, no)

    def step(
        self, state: Any, actions: tuple[Action, ...], key: PRNGKeyArray
    ) -> tuple[Any, TimeStep]:
        inner, alive = state
        moves = {
            self._agents[seat]: library_action(
                self._spaces[seat], role.action, action, 0 if self._takes_turns else row
            )
            for role, action in zip(self.spec.roles, actions, strict=True)
            for row, seat in enumerate(role.seats)
        }
        obs, after, rewards, dones, info = self.env.step_env(key, inner, moves)
        signals = [rewards, info["shaped_reward"]] if "shaped_reward" in info else [rewards]
        reward = jnp.stack([self._by_seat(signal, jnp.float32) for signal in signals], axis=1)
        playing = self._playing(alive, dones)
        is_over, truncated = ~playing.any(), jnp.zeros((), bool)
        if self.spec.truncates:
            is_late = is_over & (self._clock(after) >= getattr(self.env, self._limit))
            spared = self._playing_with_more_time(is_late, key, state, moves)
            playing, truncated = playing | spared, spared.any()
        terminated = is_over & ~truncated
        alive = jnp.where(terminated, alive, playing)  # at the end, every seat is marked as done
        return self._time_step(obs, after, alive, reward, terminated, truncated)

    def _clock(self, state: Any) -> Any:
        """What counts up to the time limit, if the state has it."""
        return getattr(getattr(state, "state", state), _TIME_LIMITS[self._limit], None)

    def _playing(self, alive: Array, dones: Mapping[Any, Any]) -> Bool[Array, " seats"]:
        return alive & ~self._by_seat(dones, bool) & ~jnp.asarray(dones[_ALL], bool).reshape(())

    def _playing_with_more_time(
        self, is_late: Array, key: PRNGKeyArray, state: Any, moves: Any
    ) -> Bool[Array, " seats"]:
        """Who would have played on, if it `is_late`. JaxMARL has one flag for both endings.

        So the step is made again with the clock one step back. That is in a loop of at most one
        pass, which `vmap` skips when no game is late, as it would not skip a `cond`.
        """
        inner, alive = state

        def again(_: tuple[Array, Array]) -> tuple[Array, Array]:
            early = eqx.tree_at(self._clock, inner, replace_fn=lambda clock: clock - 1)
            return jnp.zeros((), bool), self._playing(
                alive, self.env.step_env(key, early, moves)[3]
            )

        return jax.lax.while_loop(lambda now: now[0], again, (is_late, jnp.zeros_like(alive)))[1]

    def _first_step(self) -> tuple[Any, Any, Any]:
        key = jax.random.key(0)
        _, state = self.env.reset(key)
        moves = {
            agent: jnp.zeros(space.shape, space.dtype)
            for agent, space in zip(self._agents, self._spaces, strict=True)
        }
        obs, state, rewards, dones, info = self.env.step_env(key, state, moves)
        for name, values in {"observations": obs, "rewards": rewards, "dones": dones}.items():
            keys = [*self._agents, _ALL] if name == "dones" else self._agents
            if not (isinstance(values, Mapping) and all(key in values for key in keys)):
                raise UsageError(
                    f"{type(self.env).__name__} does not follow JaxMARL's API: step_env must "
                    f"return its {name} as a dict with the keys {keys}. Wrap it so that it does."
                )
        return [obs[agent] for agent in self._agents], state, info

    def _find_masks(self) -> Any:
        masks = self.env.get_legal_moves if self._takes_turns else self.env.get_avail_actions
        try:
            jax.eval_shape(masks, self._layout[1])
        except NotImplementedError:
            return None
        return masks

    def _by_seat(self, values: Mapping[Any, Any], dtype: Any) -> Array:
        return jnp.stack([jnp.asarray(values[agent], dtype).reshape(()) for agent in self._agents])

    def _own_state(self, state: Any) -> Any:
        return state[0]

    def _time_step(
        self, obs: Any, state: Any, alive: Array, reward: Array, terminated: Any, truncated: Any
    ) -> tuple[Any, TimeStep]:
        obs, state = cast_like([[obs[agent] for agent in self._agents], state], self._layout)
        masks = self._masks and self._masks(state)
        movers = tuple(self._movers(role, obs, masks, alive) for role in self.spec.roles)
        if self._takes_turns:
            mover = state.seat_order[state.cur_player_idx.argmax()]
            movers = jax.tree.map(lambda rows: rows[mover][None], movers)
        return (state, alive), TimeStep(movers, alive, reward, terminated, truncated)

    def _movers(
        self, role: Role, obs: list[Any], masks: Any, alive: Bool[Array, " seats"]
    ) -> Movers:
        seats = np.array(role.seats, np.int32)
        arrays = jax.tree.map(lambda *rows: jnp.stack(rows), *(name_fields(obs[s]) for s in seats))
        if role.sees_seat:
            arrays[SEAT] = jnp.arange(len(seats), dtype=jnp.int32)
        legal = jnp.ones((len(seats), role.action.choices), bool)
        if masks and role.action.choices:
            allowed = jnp.stack([masks[self._agents[seat]] for seat in seats]).astype(bool)
            legal = allowed.reshape(legal.shape) | ~alive[seats, None]
        return Movers(jnp.where(alive[seats], seats, NOBODY), arrays, legal)

    def _random_play(self) -> RandomPlay:
        played = random_games(self, **_INFERENCE)
        data = RandomPlay([], [])
        for game, is_over in enumerate(played.terminated | played.truncated):
            end = is_over.argmax() if is_over.any() else len(is_over) - 1
            data.rewards.append(np.asarray(played.reward[game, 1 : end + 1, :, 0], float))
            for step in range(0, end, max(1, end // 8)):
                seen = {
                    int(seat): flattened(array[game, step, row] for array in movers.obs.values())
                    for movers in played.movers
                    for row, seat in enumerate(movers.seat[game, step])
                    if seat != NOBODY
                }
                data.positions.append(Position(list(seen), seen))
        return data


def _checked(jaxmarl: Any, name: str, kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """JaxMARL has no table from names to classes, so this makes a game to find its class."""
    try:
        constructor = type(jaxmarl.make(name))
    except TypeError:  # it has arguments without defaults
        return dict(kwargs)
    arguments = checked(f"jaxmarl:{name}", kwargs, parameters_of(constructor))
    if isinstance(arguments.get("scenario"), str):  # SMAX's maps, such as 3m
        arguments["scenario"] = jaxmarl.environments.smax.map_name_to_scenario(kwargs["scenario"])
    return arguments
