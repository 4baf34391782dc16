"""Simulators for the positions that a user's program hands to `Agent.search`."""

import sys
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from sparring.agents.records import Movers
from sparring.core.errors import GameError, UsageError
from sparring.core.precision import refuse_64_bit_mode
from sparring.core.spaces import EnvSpec
from sparring.envs import pgx_adapter
from sparring.envs.config import EnvConfig
from sparring.envs.contract import Env, TimeStep
from sparring.envs.python.copies import deep_copy
from sparring.envs.python.live_games import live_game
from sparring.envs.workers.copied_games import CopiedGames
from sparring.envs.workers.env_batch import Activity
from sparring.envs.workers.step_writer import ContractError
from sparring.search.contract import Simulator
from sparring.search.jax_games import JaxSimulator
from sparring.search.python_games import PythonSimulator
from sparring.search.run import require_searchable
from sparring.search.survey import Survey, survey_game

_TIMEOUT = EnvConfig.model_fields["timeout"].default
_FORMS = (
    "states must be a batched pgx State, a list of OpenSpiel states or of plain games, or with "
    "game= the batched (state, time_step) of a sparring.envs.Env"
)


class UserGames:
    """Remembers each game that an agent has searched, so it is compiled and surveyed once."""

    def __init__(self, spec: EnvSpec) -> None:
        """`spec` is the agent's, which has the teams and facts that its run inferred or stated."""
        self._spec = spec.model_copy(update={"can_copy": True})
        self._compiled: tuple[Any, Env, JaxSimulator] | None = None  # the last JAX game
        self._surveys: dict[Any, Survey] = {}

    def simulator(self, states: Any, game: Any) -> tuple[Simulator | None, int]:
        """With the number of games. None if there are none."""
        require_searchable(self._spec)
        pgx = sys.modules.get("pgx")
        if pgx and isinstance(states, pgx.State):
            return self._of_pgx(states, game)
        if not isinstance(states, list | tuple):
            raise UsageError(f"{_FORMS}, not {states!r:.60}. For one game, pass [state].")
        if len(states) == 2 and isinstance(step := states[1], TimeStep):
            if not isinstance(game, Env) or np.ndim(step.terminated) != 1:
                raise UsageError(f"{_FORMS}.")
            is_over = np.logical_or(step.terminated, step.truncated)
            return self._of_jax(game, states[0], step.movers, is_over)
        return self._of_python(states) if states else None, len(states)

    def _of_pgx(self, states: Any, game: Any) -> tuple[Simulator | None, int]:
        if np.ndim(states.terminated) != 1:
            raise UsageError(
                "states needs one batch axis, as jax.vmap(game.init) gives. For one game, pass "
                "jax.tree.map(lambda leaf: leaf[None], state)."
            )
        if game is None:  # in some games the name depends on the shapes of a single state
            game = jax.tree.map(lambda leaf: np.zeros(leaf.shape[1:]), states).env_id
        env = self._compile(game)[0]
        shapes = [leaf.shape[1:] for leaf in jax.tree.leaves(states.observation)]
        own = [field.shape for field in self._spec.roles[0].given]
        if not isinstance(env, pgx_adapter.PgxEnv) or sorted(shapes) != sorted(own):
            raise UsageError("These states are not of the game that this agent was trained on.")
        return self._of_jax(game, *env.resume(states))

    def _of_jax(
        self, game: Any, state: Any, movers: tuple[Movers, ...], is_over: Any
    ) -> tuple[Simulator | None, int]:
        count = len(is_over)
        return self._compile(game)[1].at(state, movers, is_over) if count else None, count

    def _compile(self, game: Any) -> tuple[Env, JaxSimulator]:
        if self._compiled is None or self._compiled[0] != game:
            refuse_64_bit_mode()
            env = pgx_adapter.make(game, {}) if isinstance(game, str) else pgx_adapter.wrap(game)
            if not isinstance(env := env or game, Env):
                raise UsageError("Pass the pgx environment that made these states as game=.")
            self._require_own_game(env.spec, " If the game has arguments, pass it as game=.")
            self._compiled = game, env, JaxSimulator(env, self._spec, _TIMEOUT)
        return self._compiled[1:]

    def _of_python(self, states: Sequence[Any]) -> Simulator:
        games = {row: game for row, state in enumerate(states) if (game := live_game(state))}
        if len(games) < len(states):
            raise UsageError(f"{_FORMS}, not {states!r:.60}.")
        declared = {_kind_of(state): (state, games[row]) for row, state in enumerate(states)}
        if len(declared) > 1:
            raise UsageError("states must all be of one game.")
        ((kind, (state, game)),) = declared.items()
        if kind not in self._surveys:
            self._require_own_game(game.spec)
            require_searchable(self._spec.model_copy(update={"can_copy": game.can_copy()}))
            rng = np.random.default_rng(0)

            def make() -> Any:  # a game's own copy() may share parts that reset() would change
                try:
                    return live_game(deep_copy(state, rng))
                except TypeError:
                    return live_game(game.own_state(rng))

            self._surveys[kind] = survey_game(make, self._spec, _TIMEOUT)
        copies = CopiedGames(self._spec, Activity("The game"))

        def ask(requests: np.ndarray) -> bytes:
            try:
                return copies.answer(games, requests).tobytes()
            except ContractError as error:
                raise GameError(f"The game {error}") from None

        return PythonSimulator(self._spec, self._surveys[kind], ask)

    def _require_own_game(self, spec: EnvSpec, hint: str = "") -> None:
        def spaces(spec: EnvSpec) -> list[Any]:
            roles = map(spec.role_of, range(spec.seats))
            return [({f.name: f.shape for f in role.given}, role.action.choices) for role in roles]

        if spaces(spec) != spaces(self._spec):
            raise UsageError(f"This agent was trained on another game than the states'.{hint}")


def _kind_of(state: Any) -> Any:
    """OpenSpiel's games of one class differ by their parameters."""
    return type(state), str(state.get_game()) if hasattr(state, "get_game") else None
