"""A scripted bot: Python code that runs in a worker process."""

from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from sparring.agents.records import Movers
from sparring.nets.distributions import Action
from sparring.players.contract import Player, View

NO_BOT = -1  # in place of a bot's number

HasMoved = Bool[Array, " rows"]


class BotPlayer(Player):
    """The bot's own state stays in the worker, which makes a new instance on its first move."""

    key_stream: ClassVar[int] = 2

    bot: str | Int[Array, ""]  # its name; in a compiled program, its number

    @property
    def deterministic(self) -> bool:
        return True

    def start(self, rows: int) -> HasMoved:
        return jnp.zeros(rows, bool)

    def choose(
        self, memory: HasMoved, view: View, key: PRNGKeyArray
    ) -> tuple[HasMoved, Action, None]:
        assert view.call_bots and not isinstance(self.bot, str)
        movers = Movers(view.seat, view.obs, view.legal)
        bots = jnp.where(view.active, self.bot, NO_BOT)
        return memory | view.active, view.call_bots(view.role, movers, bots, ~memory, key), None
