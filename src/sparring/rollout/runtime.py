"""Runs a game and its bots for compiled programs, whether they are written in JAX or in Python."""

import copy
import functools
import json
import sys
from collections.abc import Callable, Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Int, PRNGKeyArray

from sparring.agents.records import Movers
from sparring.core.errors import UsageError
from sparring.core.spaces import Role
from sparring.core.user_code import prints_to
from sparring.envs.catalog import open_game
from sparring.envs.config import EnvConfig
from sparring.envs.python.contract import PythonGame, Visibility
from sparring.envs.workers.bots import Bot
from sparring.envs.workers.jax_states import StateBytes
from sparring.envs.workers.messages import MessageKind
from sparring.envs.workers.records import bot_request_layout, move_layout
from sparring.envs.workers.worker_pool import WorkerPool
from sparring.nets.distributions import Action, from_bounds
from sparring.players import Player
from sparring.players.bot import NO_BOT
from sparring.rollout.callbacks import Callbacks
from sparring.rollout.checks import Violations, find_violations, raise_violation
from sparring.rollout.vector_env import Game, JaxVectorEnv, PythonVectorEnv, VectorEnv
from sparring.search.contract import Simulator
from sparring.search.jax_games import JaxSimulator
from sparring.search.python_games import PythonSimulator
from sparring.search.run import require_searchable
from sparring.search.survey import survey_game


class EnvRuntime:
    """Worker processes start when first needed, and end with the `with` block.

    Workers hold many batches of games at once. A runtime addresses one of them: that of the first
    device's matches, unless it came from `on_device`.
    """

    def __init__(
        self,
        game: Game,
        config: EnvConfig | None = None,
        bots: Sequence[str] = (),
        devices: int = 1,
    ) -> None:
        self.game, self.spec, self.devices = game, game.spec, devices
        self.bots = tuple(dict.fromkeys(bots))
        self._batch: ArrayLike = 0
        self._callbacks = Callbacks()
        self._in_python = isinstance(game, PythonGame)
        self.calls_python = self.calls_python_with(self.bots)
        self.can_save_state = not self._in_python
        self.steps_slowly = self._in_python
        self.worker_groups = devices if self._in_python else 1  # each steps games of its own
        with prints_to(sys.stderr):  # stdout is for results
            # `Bot` raises if it cannot be found or called.
            want_game = [name for name in self.bots if Bot(name).wants_game]
        # A JAX game's workers have only its bots to run.
        config = config or EnvConfig(id=type(game).__name__)
        self._states = None
        if want_game:
            _require_copies(want_game[0], game, config)
        if want_game and not isinstance(game, PythonGame):
            self._states = StateBytes(game)
            # Such a bot calls JAX, which in this process would wait for the program that called it.
            config = config.model_copy(update={"workers": config.workers or 1})
        python_game = game if isinstance(game, PythonGame) else PythonGame(self.spec, config)
        self._timeout = python_game.config.timeout
        self._name, self.spec_warning = python_game.config.id, python_game.spec_warning
        # Such a vector environment takes a step to reset, and that step is no transition.
        self.idles_between_games = python_game.vector_form == "NextStep"
        self._worker_pool = WorkerPool(
            self.spec,
            python_game.config,
            python_game.factory,
            self.bots,
            devices,
            python_game.vector_form is not None,
            self._states is not None,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._worker_pool.close()

    def calls_python_with(self, bots: Sequence[str]) -> bool:
        """Whether a program that plays these bots calls out to Python, and so cannot be vmapped."""
        return self._in_python or bool(bots)

    def on_device(self, device: ArrayLike, member: ArrayLike = -1) -> Self:
        """The same workers, addressing a device's matches or the games of its nth `member`."""
        bound = copy.copy(self)
        # The pool finds the device's workers from the remainder.
        bound._batch = jnp.mod(device, self.devices) + self.devices * (jnp.asarray(member) + 1)
        return bound

    def vector_env(self, *, autoreset: bool = False) -> VectorEnv:
        """`next_games` works only with `autoreset`."""
        if isinstance(self.game, PythonGame):
            return PythonVectorEnv(self.spec, self._callbacks, self._ask, self._batch, autoreset)
        return JaxVectorEnv(self.game)

    def require_fit(self, player: Player) -> None:
        """Raise a UsageError if it cannot play this game."""
        if player.plans:
            _ = self._simulator  # which tests the game

    def simulator(self, state: Any, movers: tuple[Movers, ...]) -> Simulator:
        """For a search of the first device's match games, which have this state and movers."""
        return self._simulator(state, movers)

    @functools.cached_property
    def _simulator(self) -> Callable[..., Simulator]:
        require_searchable(self.spec)
        if not isinstance(game := self.game, PythonGame):
            return JaxSimulator(game, self.spec, self._timeout).at
        with prints_to(sys.stderr):
            make = functools.partial(open_game, game.config, game.factory)
            survey = survey_game(make, self.spec, self._timeout)
        return lambda _, movers: PythonSimulator(
            self.spec, survey, functools.partial(self._search, len(movers[0].seat))
        )

    def _search(self, games: int, requests: np.ndarray) -> bytes:
        try:
            return self._worker_pool.ask_holders(MessageKind.SEARCH, 0, requests, games)
        except BaseException as error:  # other workers' answers are left unread
            self._worker_pool.error = self._worker_pool.error or error
            raise

    def violations(
        self,
        movers: Sequence[Movers] | None,
        reward: Array,
        final: Sequence[Movers] = (),
        playing: Array | None = None,
    ) -> Violations:
        """What a JAX game got wrong, for `raise_error`. Workers check a Python game."""
        return {} if self._in_python else find_violations(self.spec, movers, reward, final, playing)

    def raise_error(self, violations: Violations | None = None) -> None:
        """A compiled program cannot raise. Call this after it, with the violations it found."""
        raise_violation(violations or {}, self._name)  # first, as it may be why a bot failed
        if self._worker_pool.error:
            raise self._worker_pool.error

    def bot_number(self, name: str | None) -> int:
        return self.bots.index(name) if name in self.bots else NO_BOT

    def call_bots(
        self,
        role: Role,
        movers: Movers,
        bots: Int[Array, " rows"],
        is_first: Bool[Array, " rows"],
        key: PRNGKeyArray,
        state: Any,
    ) -> Action:
        """Each row's action from its bot, or zeros for `NO_BOT`. `is_first` starts a bot anew.

        `state` has the games on its first axis.
        """
        layout = bot_request_layout(role, self._states.layout if self._states else None)
        blank = np.zeros(len(bots), move_layout(role))
        moves = self._callbacks.call(
            f"bots of {role.name}",
            functools.partial(self._ask_bots, role, layout, blank),
            blank,
            self._batch,
            {"bot": bots, "seed": jax.random.bits(key, bots.shape), "is_first": is_first},
            movers,
            self._states.arrays(state) if self._states else {},
        )
        return from_bounds(role.action, Action(**moves))

    def render(self, state: Any, seat: int) -> str | None:
        """What a person in `seat` may see of the only game in play, whose state this is."""
        if isinstance(self.game, PythonGame):
            return self._describe("render", seat)
        return self.game.render(state, seat)

    def image(self) -> str | None:
        """The same game's own picture, as a PNG in base64. Only a Python game may have one."""
        return self._describe("image") if self._in_python else None

    def action_names(self, state: Any, seat: int, actions: list[int]) -> list[str]:
        if isinstance(self.game, PythonGame):
            return self._describe("action_names", seat, actions)
        return [self.game.action_name(state, action) for action in actions]

    def describe_moves(self, mover: int, actions: list[int], seat: int) -> list[str | None]:
        """How `seat` would see each. Only for a game whose visibility has `describes_moves`."""
        return self._describe("describe_moves", mover, actions, seat)

    def visibility(self) -> Visibility:
        if isinstance(self.game, PythonGame):
            return Visibility(*self._describe("visibility"))
        return Visibility(self.game.public_moves, self.game.safe_render)

    def chance_outcomes(self) -> list[str]:
        """The public outcomes of the last step. A JAX game shows its own only in `render`."""
        return self._describe("chance_outcomes") if self._in_python else []

    def end_reason(self, state: Any, seat: int) -> str | None:
        if isinstance(self.game, PythonGame):
            return self._describe("end_reason", seat)
        return self.game.end_reason(state, seat)

    def _describe(self, *call: Any) -> Any:
        question = np.frombuffer(json.dumps(call).encode(), np.uint8)
        return json.loads(self._worker_pool.ask(MessageKind.DESCRIBE, 0, question, split=False))

    def _ask(
        self, kind: int, batch: int, rows: np.ndarray, blank: np.ndarray, games: int | None = None
    ) -> np.ndarray:
        """`rows` has one for each game, or else each names its `game`, one of so many."""
        pool = self._worker_pool
        if not pool.error:
            try:
                if games is None:
                    answer = pool.ask(kind, batch, rows)
                elif self._in_python:
                    answer = pool.ask_holders(kind, batch, rows, games)
                else:
                    answer = pool.ask(kind, batch, rows, split=False)
                return np.frombuffer(answer, blank.dtype)
            except BaseException as error:
                pool.error = pool.error or error
        return blank

    def _ask_bots(
        self,
        role: Role,
        layout: np.dtype,
        blank: np.ndarray,
        batch: np.ndarray,
        details: dict[str, np.ndarray],
        movers: Movers,
        states: dict[str, np.ndarray],
    ) -> np.ndarray:
        (rows,) = np.nonzero(details["bot"] != NO_BOT)
        if not len(rows):
            return blank
        requests = np.zeros(len(rows), layout)
        mover = requests["mover"]
        requests["game"] = rows // self.spec.movers(role)
        for name, leaf in states.items():
            requests["state"][name] = leaf[requests["game"]]
        mover["seat"], mover["legal"] = movers.seat[rows], movers.legal[rows]
        for target, arrays in ((requests, details), (mover["obs"], movers.obs)):
            for name, values in arrays.items():
                target[name] = values[rows]
        moves, kind = blank.copy(), MessageKind.BOTS + self.spec.roles.index(role)
        games = len(blank) // self.spec.movers(role)
        moves[rows] = self._ask(kind, int(batch), requests, blank[rows], games)
        return moves


def _require_copies(bot: str, game: Game, config: EnvConfig) -> None:
    if isinstance(game, PythonGame):
        if not game.spec.can_copy:
            raise UsageError(
                f"The bot {bot} takes `game`, but {game.config.id} cannot be copied. If the game "
                "is your own Python class, give it a method copy(), and run check-env. Or have "
                "the bot choose from obs and legal."
            )
    elif config.id.startswith("__main__:") or "<" in config.id:
        raise UsageError(
            f"The bot {bot} takes `game`, so its worker must import {config.id}, and cannot. "
            "Name the game as file.py:NAME."
        )
