"""Runs a game and its bots for compiled programs, whether they are written in JAX or in Python."""

import copy
import functools
import json
import sys
from collections.abc import Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Int, PRNGKeyArray

from sparring.agents.records import Movers
from sparring.core.spaces import Role
from sparring.core.user_code import prints_to
from sparring.envs.config import EnvConfig
from sparring.envs.python.contract import PythonGame, Visibility
from sparring.envs.workers.bots import Bot
from sparring.envs.workers.messages import MessageKind
from sparring.envs.workers.records import bot_request_layout, move_layout
from sparring.envs.workers.worker_pool import WorkerPool
from sparring.nets.distributions import Action, from_bounds
from sparring.players.bot import NO_BOT
from sparring.rollout.callbacks import call_python
from sparring.rollout.checks import Violations, find_violations, raise_violation
from sparring.rollout.vector_env import Game, JaxVectorEnv, PythonVectorEnv, VectorEnv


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
        self._in_python = isinstance(game, PythonGame)
        self.calls_python = self.calls_python_with(self.bots)
        self.can_save_state = not self._in_python
        self.steps_slowly = self._in_python
        self.worker_groups = devices if self._in_python else 1  # each steps games of its own
        with prints_to(sys.stderr):  # stdout is for results
            for name in self.bots:
                Bot(name)  # raises if it cannot be found or called
        # A JAX game's workers have only its bots to run.
        config = config or EnvConfig(id=type(game).__name__)
        python_game = game if isinstance(game, PythonGame) else PythonGame(self.spec, config)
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
            return PythonVectorEnv(self.spec, self._ask, self._batch, autoreset)
        return JaxVectorEnv(self.game)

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
    ) -> Action:
        """Each row's action from its bot, or zeros for `NO_BOT`. `is_first` starts a bot anew."""
        blank = np.zeros(len(bots), move_layout(role))
        moves = call_python(
            functools.partial(self._ask_bots, role, bot_request_layout(role), blank),
            blank,
            self._batch,
            {"bot": bots, "seed": jax.random.bits(key, bots.shape), "is_first": is_first},
            movers,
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
        self, kind: int, batch: int, rows: np.ndarray, blank: np.ndarray, split: bool = True
    ) -> np.ndarray:
        if not self._worker_pool.error:
            try:
                return np.frombuffer(self._worker_pool.ask(kind, batch, rows, split), blank.dtype)
            except BaseException as error:
                self._worker_pool.error = self._worker_pool.error or error
        return blank

    def _ask_bots(
        self,
        role: Role,
        layout: np.dtype,
        blank: np.ndarray,
        batch: np.ndarray,
        details: dict[str, np.ndarray],
        movers: Movers,
    ) -> np.ndarray:
        (rows,) = np.nonzero(details["bot"] != NO_BOT)
        if not len(rows):
            return blank
        requests = np.zeros(len(rows), layout)
        mover = requests["mover"]
        requests["row"] = rows
        mover["seat"], mover["legal"] = movers.seat[rows], movers.legal[rows]
        for target, arrays in ((requests, details), (mover["obs"], movers.obs)):
            for name, values in arrays.items():
                target[name] = values[rows]
        moves, kind = blank.copy(), MessageKind.BOTS + self.spec.roles.index(role)
        moves[rows] = self._ask(kind, int(batch), requests, blank[rows], split=False)
        return moves
