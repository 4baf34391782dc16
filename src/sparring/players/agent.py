"""A trained agent, for use from NumPy."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from sparring.agents.keys import as_key, key_data
from sparring.agents.mixture import is_mixture
from sparring.agents.policy import Policy
from sparring.agents.records import Observation
from sparring.agents.weights import Arrays, PolicySpec, require_value
from sparring.core.errors import UsageError
from sparring.core.forms import library_actions
from sparring.core.spaces import SEAT, ActionSpace, Role, name_fields
from sparring.nets.distributions import Action, within_bounds
from sparring.players.contract import Memory, Player, View
from sparring.players.mixture import player_of
from sparring.players.network import NetworkPlayer, probabilities
from sparring.players.search import SearchPlayer
from sparring.search.run import require_simulations
from sparring.search.user_states import UserGames

_NO_KEY = np.zeros(2, np.uint32)  # for a caller that wants only the probabilities


class Agent:
    """A trained agent that takes and returns NumPy arrays. Get one from `sparring.load`.

    It always computes in full float32, also on a GPU, so it agrees with its ONNX export.
    """

    def __init__(self, blueprint: PolicySpec, weights: Arrays, role: str | None = None) -> None:
        self._spec = blueprint.spec
        self._roles = [each for each in self._spec.roles if role in (None, each.name)]
        if not self._roles:
            names = ", ".join(each.name for each in self._spec.roles)
            raise UsageError(f"This agent has no role {role!r}. Its roles are: {names}.")
        player: Any = NetworkPlayer(blueprint, blueprint.policies(weights), np.float32(1))
        if is_mixture(weights):
            player = player_of(blueprint, weights)
        self._policy_spec, self._weights, self._games = blueprint, weights, UserGames(self._spec)
        self._player = jax.device_put(player)
        self._memory_size = jax.eval_shape(lambda: player.start(1)).shape[1]
        self._rng = np.random.default_rng()

    def probs(
        self, obs: Any, legal: Any = None, memory: Any = None, *, seat: int | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the probability of each discrete action, and the next memory.

        The arguments are those of `act`. If an action has several branches, their probabilities
        are concatenated.
        """
        role = self._role(seat)
        if not role.action.branches:
            raise UsageError("This agent's actions are continuous. Use act() in place of probs().")
        key = key_data("act", int(self._rng.integers(2**63)))  # for a mixture's draw
        memory, _, probabilities = self._choose(role, seat, obs, legal, memory, key)
        return probabilities, memory

    def act(
        self,
        obs: Any,
        legal: Any = None,
        memory: Any = None,
        greedy: bool = False,
        *,
        temperature: float = 1.0,
        seed: int | None = None,
        seat: int | None = None,
    ) -> tuple[Any, np.ndarray | None]:
        """Choose an action for each observation in a batch.

        Args:
            obs: Observations as the game's library gives them, with a leading batch axis.
            legal: A boolean mask of the legal actions in each row. None allows all of them.
            memory: What the last call returned for these rows, or None at the start of an episode.
            greedy: Take the likeliest action instead of sampling one.
            temperature: Values above 1 make play more random, and 0 is the same as `greedy`.
            seed: The same seed gives the same sample.
            seat: The seat that is moving. It is needed if the game has several roles and none was
                loaded, or if the policy takes its seat as an input.

        Returns:
            The actions, in the library's numbering and bounds, and the next memory (None for an
                agent without memory).
        """
        if not 0 <= temperature < np.inf:
            raise UsageError(f"temperature must be a finite number from 0 up, not {temperature}.")
        if seed is not None and seed < 0:
            raise UsageError(f"seed must be 0 or more, not {seed}.")
        role = self._role(seat)
        key = key_data("act", int(self._rng.integers(2**63) if seed is None else seed))
        used = np.float32(0 if greedy else temperature)
        memory, action, _ = self._choose(role, seat, obs, legal, memory, key, used)
        return library_actions(role.action, *action), memory

    def value(
        self, obs: Any, legal: Any = None, memory: Any = None, *, seat: int | None = None
    ) -> np.ndarray:
        """Return the mover's expected return for each row, in the game's units.

        The arguments are those of `act`. It is the critic's estimate of the game's own reward
        from here on, discounted as in training, against the opponents of its training.
        """
        require_value(self._weights)
        role = self._role(seat)
        rows = self._rows(role, seat, obs, legal, memory)
        policy = self._player.policies[role.name]
        return _call_padded(functools.partial(_value, policy), role, *rows)

    def function(self, *, seat: int | None = None) -> Callable[..., dict[str, jax.Array]]:
        """Return the policy as a pure JAX function, for `jax.jit` or `jax.export`.

        It takes `(obs, legal=None, memory=None)` as `act` does, but does not check them. It returns
        a dict with those that apply of `probs`, the likeliest continuous `action`, and `memory`.
        """
        role = self._role(seat)
        policy, place = self._player.policies[role.name], role.seats.index(_mover(role, seat))

        @jax.default_matmul_precision("highest")
        def call(obs: Any, legal: Any = None, memory: Any = None) -> dict[str, jax.Array]:
            obs = {name: jnp.asarray(part, jnp.float32) for name, part in name_fields(obs).items()}
            rows = next(iter(obs.values())).shape[0]
            obs[SEAT] = jnp.full(rows, place)
            legal = jnp.ones((rows, role.action.choices), bool) if legal is None else legal
            memory = jnp.zeros((rows, self._memory_size), jnp.float32) if memory is None else memory
            memory, distribution = policy(memory, obs, legal)
            mean = jnp.where(distribution.squashed, jnp.tanh(distribution.mean), distribution.mean)
            action = within_bounds(role.action, Action(jnp.zeros(0), mean)).continuous
            outputs = {"probs": probabilities(distribution), "action": action, "memory": memory}
            return {name: array for name, array in outputs.items() if array.shape[-1]}

        return call

    def search(
        self, states: Any, simulations: int = 200, *, game: Any = None, seed: int | None = None
    ) -> np.ndarray:
        """Choose an action for each state by tree search, in a game of perfect information.

        Args:
            states: A batched pgx `State`, or a list of OpenSpiel states or of plain games. For a
                `sparring.envs.Env`, the batched `(state, time_step)`. They are left unchanged.
            simulations: How many positions to look at from each state.
            game: The JAX game that made the states, unless `pgx.make` gives it by their name.
            seed: The same seed gives the same dice in the search.

        Returns:
            The actions. A game that is over gets 0.
        """
        count = require_simulations(simulations, "search")
        if seed is not None and seed < 0:
            raise UsageError(f"seed must be 0 or more, not {seed}.")
        simulator, games = self._games.simulator(states, game)
        player = SearchPlayer.of(self._policy_spec, self._weights, count)
        if simulator is None:
            return np.zeros(0, np.int32)
        rng = self._rng if seed is None else np.random.default_rng(seed)
        with jax.enable_x64(False), jax.default_matmul_precision("highest"):
            return player.search(simulator, np.arange(games), rng).action

    def _role(self, seat: int | None) -> Role:
        roles = [role for role in self._roles if seat is None or seat in role.seats]
        if len(roles) == 1:
            return roles[0]
        seating = "; ".join(f"{role.name} has seats {list(role.seats)}" for role in self._roles)
        cause = "The seats of this game differ" if roles else f"This agent has no seat {seat}"
        raise UsageError(f"{cause}: {seating}. Pass one as seat=, or load with role=.")

    def _choose(
        self, role: Role, seat: int | None, obs: Any, legal: Any, memory: Any, *sampling: Any
    ) -> tuple[np.ndarray | None, Any, Any]:
        rows = self._rows(role, seat, obs, legal, memory)
        memory, action, probs = choose_rows(self._player, role, *rows, *sampling)
        return memory if self._memory_size else None, action, probs

    def _rows(
        self, role: Role, seat: int | None, obs: Any, legal: Any, memory: Any
    ) -> tuple[int, Arrays, np.ndarray, np.ndarray]:
        """The caller's arguments, checked and with their defaults filled in."""
        obs = _checked_observation(role, obs)
        count = len(next(iter(obs.values())))
        seat = _mover(role, seat)
        legal = _checked_mask(role.action, legal, count)
        shape = (count, self._memory_size)
        memory = np.zeros(shape, np.float32) if memory is None else np.asarray(memory, np.float32)
        if memory.shape != shape:
            raise UsageError("memory must be None, or what the last call gave for these rows.")
        return seat, obs, legal, memory


def _mover(role: Role, seat: int | None) -> int:
    if role.sees_seat and seat is None:
        raise UsageError(
            "This game's observation does not show whose turn it is. "
            f"Pass seat=, one of {list(role.seats)}."
        )
    return role.seats[0] if seat is None else seat


def choose_rows(
    player: Player,
    role: Role,
    seat: int,
    obs: Arrays,
    legal: np.ndarray,
    memory: Memory,
    key: np.ndarray = _NO_KEY,
    temperature: np.float32 | None = None,
) -> tuple[Memory, Action, Any]:
    """`player.choose` on NumPy arrays, for one seat and without a game.

    So the player must not plan or call bots. Actions are within the game's bounds.
    """

    def choose(*rows: Any) -> tuple[Memory, Action, Any]:
        return _choose(role, player, np.int32(seat), *rows, key, temperature)

    return _call_padded(choose, role, seat, obs, legal, memory)


def _call_padded(
    function: Callable[..., Any], role: Role, seat: int, obs: Arrays, legal: Any, memory: Memory
) -> Any:
    """`function(memory, obs, legal)`, from NumPy arrays and back."""
    count = len(legal)
    if role.sees_seat:
        obs = {**obs, SEAT: np.full(count, role.seats.index(seat), np.float32)}
    # Each batch size is compiled once, so sizes are rounded up to a power of two.
    padding = (1 << (count - 1).bit_length()) - count
    rows = jax.tree.map(
        lambda leaf: np.pad(leaf, [(0, padding)] + [(0, 0)] * (leaf.ndim - 1)), (memory, obs, legal)
    )
    # In plain float32, as an export computes. A GPU's default, TF32, is off by about 1e-3.
    with jax.enable_x64(False), jax.default_matmul_precision("highest"):
        outputs = function(*rows)
    return jax.tree.map(lambda leaf: np.array(leaf)[:count], outputs)


@jax.jit
def _value(policy: Policy, memory: Memory, obs: Observation, legal: Any) -> Any:
    return policy.evaluate(memory, obs, legal)[2]


@functools.partial(jax.jit, static_argnums=0)
def _choose(
    role: Role,
    player: Player,
    seat: Any,
    memory: Memory,
    obs: Observation,
    legal: Any,
    key: Any,
    temperature: Any,
) -> tuple[Memory, Action, Any]:
    player = player if temperature is None else player.at_temperature(temperature)
    view = View(role, jnp.full(len(legal), seat), obs, legal, jnp.ones(len(legal), bool))
    memory, action, probabilities = player.choose(memory, view, as_key(key))
    return memory, within_bounds(role.action, action), probabilities


def _checked_observation(role: Role, obs: Any) -> Arrays:
    given = {name: np.asarray(array) for name, array in name_fields(obs).items()}
    expected = [field.name for field in role.given]
    if sorted(given) != sorted(expected):
        raise UsageError(f"The observation must hold {expected}, but holds {list(given)}.")
    batch = given[expected[0]].shape[:1]
    for field in role.given:
        array = given[field.name]
        if not batch or array.shape != batch + field.shape:
            shape = ", ".join(map(str, ("batch", *field.shape)))
            hint = " For one observation, add the batch axis with obs[None]."
            raise UsageError(
                f"{field.name} must have shape ({shape}), not {array.shape}."
                + (hint if array.shape == field.shape else "")
            )
        if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
            raise UsageError(f"{field.name} must hold finite numbers.")
    return {name: array.astype(np.float32) for name, array in given.items()}


def _checked_mask(space: ActionSpace, legal: Any, count: int) -> np.ndarray:
    shape = (count, space.choices)
    mask = np.ones(shape, bool) if legal is None else np.asarray(legal).astype(bool)
    if mask.shape != shape:
        raise UsageError(f"legal must have shape {shape}, not {mask.shape}.")
    for branch in np.split(mask, np.cumsum(space.branches, dtype=int), axis=1)[:-1]:
        if not branch.any(axis=1).all():
            raise UsageError(f"Row {branch.any(axis=1).argmin()} of legal allows no action.")
    return mask
