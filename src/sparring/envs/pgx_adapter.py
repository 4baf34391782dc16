"""pgx's turn-based games. Importing pgx starts a JAX backend, so it waits until a game is made."""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray

from sparring.agents.records import Movers
from sparring.core.spaces import ActionSpace, EnvSpec, Kind, Role, name_fields
from sparring.envs.arguments import checked, parameters_of
from sparring.envs.contract import Env, TimeStep
from sparring.envs.layout import cast_like, fields_of
from sparring.envs.pgx_text import Viewer, text_for
from sparring.nets.distributions import Action

NAMES = (
    "2048",
    "animal_shogi",
    "backgammon",
    "chess",
    "connect_four",
    "gardner_chess",
    "go_9x9",
    "go_19x19",
    "hex",
    "kuhn_poker",
    "leduc_holdem",
    "minatar-asterix",
    "minatar-breakout",
    "minatar-freeway",
    "minatar-seaquest",
    "minatar-space_invaders",
    "othello",
    "shogi",
    "sparrow_mahjong",
    "tic_tac_toe",
)

_IMPLIED_KWARGS = {"go_9x9": {"size": 9}}
# Facts about pgx's own games, by the module that holds each. All have their channels last.
_WIN_OR_LOSE = {
    "animal_shogi",
    "chess",
    "connect_four",
    "gardner_chess",
    "go",
    "hex",
    "othello",
    "shogi",
    "tic_tac_toe",
}
_PERFECT_INFORMATION = _WIN_OR_LOSE | {"backgammon", "play2048"}
_PUBLIC_MOVES = {"kuhn_poker", "leduc_holdem", "sparrow_mahjong"}


def make(name: str, kwargs: Mapping[str, Any]) -> Env | None:
    """The game of this name, or None if pgx has none."""
    import pgx

    if name not in pgx.available_envs():
        return None
    game = pgx.make(name)
    if kwargs:  # which `pgx.make` does not take
        arguments = checked(name, kwargs, parameters_of(type(game)))
        game = type(game)(**_IMPLIED_KWARGS.get(name, {}) | arguments)
    return PgxEnv(game)


def wrap(made: object) -> Env | None:
    """What a factory made, or None if it is not a pgx game."""
    pgx = sys.modules.get("pgx")
    return PgxEnv(made) if pgx and isinstance(made, pgx.Env) else None


class PgxState(NamedTuple):
    game: Any
    players: Int[Array, " seats"]  # pgx's id for the player in each seat


class PgxEnv(Env):
    """pgx assigns player ids at random. Here seats are numbered in order of play."""

    def __init__(self, game: Any) -> None:
        self.game = game
        self.is_built_in = type(game).__module__.startswith("pgx.")
        self._layout = jax.eval_shape(self._first_step)
        role = Role(
            seats=tuple(range(game.num_players)),
            observation=fields_of(name_fields(self._layout.observation)),
            action=ActionSpace(branches=self._layout.legal_action_mask.shape),
        )
        kind: Kind = "competitive" if game.num_players > 1 else "cooperative"
        self.spec = EnvSpec(roles=(role,), kind=kind, truncates=False)
        self.safe_render = self.is_built_in  # a subclass may hide some of what is drawn
        if self.is_built_in:
            module = type(game).__module__.removeprefix("pgx.")
            self.public_moves = module in _PUBLIC_MOVES
            facts = {
                "perfect_information": module in _PERFECT_INFORMATION,
                "stakes_vary": game.num_players > 1 and module not in _WIN_OR_LOSE,
            }
            self.spec = self.spec.model_copy(update=facts)

    def reset(self, key: PRNGKeyArray) -> tuple[PgxState, TimeStep]:
        game = self._init(key)
        return self._time_step(game, self._order_of_play(game))

    def step(
        self, state: PgxState, actions: tuple[Action, ...], key: PRNGKeyArray
    ) -> tuple[PgxState, TimeStep]:
        game = self.game.step(state.game, actions[0].discrete[0, 0], key)
        return self._time_step(game, state.players)

    def resume(self, games: Any) -> tuple[PgxState, tuple[Movers, ...], Any]:
        """The state, movers and ends of a batch of pgx's own states, with player ids as seats."""
        shown = Movers(
            games.current_player, name_fields(games.observation), games.legal_action_mask
        )
        movers = jax.tree.map(lambda leaf: np.asarray(leaf)[:, None], shown)
        players: Any = np.tile(np.arange(self.spec.seats), (len(movers.seat), 1))
        state = PgxState(games.replace(observation=None) if self.is_built_in else games, players)
        return state, (movers,), np.logical_or(games.terminated, games.truncated)

    def render(self, state: PgxState, seat: int) -> str | None:
        text = text_for(state.game)
        return text.draw(state.game, Viewer(seat, int(state.players[seat]))) if text else None

    def action_name(self, state: PgxState, action: int) -> str:
        text = text_for(state.game)
        return text.name(state.game, int(action)) if text else super().action_name(state, action)

    def end_reason(self, state: PgxState, seat: int) -> str | None:
        text = text_for(state.game) if self.is_built_in else None  # a subclass has its own rules
        viewer = Viewer(seat, int(state.players[seat]))
        return text.ending(state.game, viewer, self.game) if text else None

    def _own_state(self, state: PgxState) -> Any:
        game = state.game
        return game.replace(observation=self.game.observe(game)) if self.is_built_in else game

    def _first_step(self) -> Any:
        key = jax.random.key(0)
        return self.game.step(self._init(key), jnp.int32(0), key)

    def _init(self, key: PRNGKeyArray) -> Any:
        if self.game._init.__module__ != "pgx.hex":
            return self.game.init(key)
        # pgx 2.6 starts Hex on an 11x11 board whatever its size, and then fails.
        state, cells = self.game._init(key), self.game.size**2
        state = state.replace(
            _x=state._x._replace(board=jnp.zeros(cells, jnp.int32)),
            legal_action_mask=jnp.arange(cells + 1) < cells,
        )
        return state.replace(observation=self.game.observe(state))

    def _order_of_play(self, game: Any) -> Int[Array, " seats"]:
        if type(game).__module__ == "pgx.sparrow_mahjong":  # the one game that shuffles its ids
            return game._shuffled_players
        seats = self.spec.seats
        return (jnp.arange(seats, dtype=jnp.int32) + game.current_player) % seats

    def _time_step(self, game: Any, players: Int[Array, " seats"]) -> tuple[PgxState, TimeStep]:
        game = cast_like(game, self._layout)
        ids = jnp.arange(self.spec.seats)
        # Masked sums fuse with their neighbours under vmap, where gathers do not.
        seat = jnp.sum(jnp.where(players == game.current_player, ids, 0), keepdims=True)
        reward = jnp.sum(jnp.where(players[:, None] == ids, game.rewards, 0), 1, keepdims=True)
        obs = {name: array[None] for name, array in name_fields(game.observation).items()}
        time_step = TimeStep(
            movers=(Movers(seat, obs, game.legal_action_mask[None]),),
            alive=jnp.ones(self.spec.seats, bool),
            reward=reward.astype(jnp.float32),
            terminated=game.terminated | game.truncated,
            truncated=jnp.zeros((), bool),
        )
        if self.is_built_in:  # these never read it back, so a rollout need not carry it twice
            game = game.replace(observation=None)
        return PgxState(game, players), time_step
