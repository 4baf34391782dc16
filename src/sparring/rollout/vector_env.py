"""A batch of games as a compiled program sees it, whether they run in JAX or in Python."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, PRNGKeyArray

from sparring.agents.records import Movers
from sparring.agents.rows import where_rows
from sparring.core.spaces import EnvSpec
from sparring.envs.contract import Env, TimeStep
from sparring.envs.python.contract import PythonGame
from sparring.envs.workers.messages import MessageKind
from sparring.envs.workers.records import START, blank_steps, packed_moves
from sparring.nets.distributions import Action
from sparring.rollout.callbacks import Callbacks

Game = Env | PythonGame
# (kind, batch number, rows, what to return after an error) -> records
Ask = Callable[[int, int, np.ndarray, np.ndarray], np.ndarray]

_RESULTS = ("alive", "reward", "terminated", "truncated")


class VectorEnv(Protocol):
    """States and time steps have the games on their first axis."""

    @property
    def spec(self) -> EnvSpec: ...

    def reset(self, used: Bool[Array, " envs"], key: PRNGKeyArray) -> tuple[Any, TimeStep]:
        """New games. Those that are not `used` may be left out."""

    def step(
        self, state: Any, actions: tuple[Action, ...], key: PRNGKeyArray
    ) -> tuple[Any, TimeStep]: ...

    def next_games(self, state: Any, envs: int, key: PRNGKeyArray) -> tuple[Any, TimeStep]:
        """The games that take the place of those that the last step ended."""


class JaxVectorEnv(NamedTuple):
    env: Env

    @property
    def spec(self) -> EnvSpec:
        return self.env.spec

    def reset(self, used: Bool[Array, " envs"], key: PRNGKeyArray) -> tuple[Any, TimeStep]:
        return self.next_games(None, len(used), key)

    def step(
        self, state: Any, actions: tuple[Action, ...], key: PRNGKeyArray
    ) -> tuple[Any, TimeStep]:
        keys = jax.random.split(key, len(actions[0].discrete))
        return jax.vmap(self.env.step)(state, actions, keys)

    def next_games(self, state: Any, envs: int, key: PRNGKeyArray) -> tuple[Any, TimeStep]:
        return jax.vmap(self.env.reset)(jax.random.split(key, envs))


class PythonVectorEnv(NamedTuple):
    """The games live in workers. The state is only who moves next, in a new game if one ended."""

    spec: EnvSpec
    callbacks: Callbacks
    ask: Ask
    batch: ArrayLike
    autoreset: bool

    def reset(self, used: Bool[Array, " envs"], key: PRNGKeyArray) -> tuple[Any, TimeStep]:
        def request(seeds: np.ndarray, used: np.ndarray) -> np.ndarray:
            rows = np.zeros(len(seeds), START)
            rows["seed"], rows["used"], rows["autoreset"] = seeds, used, self.autoreset
            return rows

        seeds = jax.random.bits(key, used.shape) >> 1  # some libraries take only an int32
        return self._call(MessageKind.START, len(used), request, seeds, used)

    def step(
        self, state: Any, actions: tuple[Action, ...], key: PRNGKeyArray
    ) -> tuple[Any, TimeStep]:
        moves = packed_moves(actions, jnp)
        return self._call(MessageKind.STEP, len(moves), np.asarray, moves)

    def next_games(self, state: Any, envs: int, key: PRNGKeyArray) -> tuple[Any, TimeStep]:
        blank = blank_steps(self.spec, envs)
        results: dict[str, Any] = {name: jnp.asarray(blank[name]) for name in _RESULTS}
        return state, TimeStep(state, **results)

    def _call(
        self, kind: MessageKind, envs: int, request: Callable[..., np.ndarray], *arguments: Any
    ) -> tuple[Any, TimeStep]:
        over = blank_steps(self.spec, envs)
        over["terminated"] = True  # so that after an error, every loop comes to its end

        def exchange(batch: np.ndarray, *arguments: Any) -> np.ndarray:
            return self.ask(kind, int(batch), request(*arguments), over)

        name = f"{kind.name} autoreset={self.autoreset}"
        records = self.callbacks.call(name, exchange, over, self.batch, *arguments)
        following = movers = self._movers(records["movers"])
        final = self._movers(records["final"]) if self.spec.truncates else None
        if final:
            movers = where_rows(records["truncated"], final, movers)
        step = TimeStep(movers, *(records[name] for name in _RESULTS))
        if "cut_off" in records:
            step = step._replace(cut_off=records["cut_off"], final=final)
        return following, step

    def _movers(self, by_role: dict[str, Any]) -> tuple[Movers, ...]:
        return tuple(Movers(**by_role[role.name]) for role in self.spec.roles)
