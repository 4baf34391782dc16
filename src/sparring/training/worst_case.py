"""An agent's exploitability: exact in a small OpenSpiel game, and otherwise a lower bound."""

from collections.abc import Callable
from typing import Any

from sparring.config.reading import Layer
from sparring.core.text import counted
from sparring.envs.catalog import open_game
from sparring.envs.python.contract import PythonGame
from sparring.envs.python.openspiel_adapter import OpenSpielGame
from sparring.evaluation.arena import Arena
from sparring.evaluation.best_response import Origin, lower_bound
from sparring.evaluation.game_tree import GameTree, NotExactError, has_exact_policy
from sparring.evaluation.round_robin import Entrant
from sparring.players import NetworkPlayer, Player
from sparring.players.mixture import MixturePlayer
from sparring.runs.agent_names import RESPONSE, mixture_shares, names_run, split_name
from sparring.runs.worst_case import has_longer_response, write_worst_case
from sparring.training.best_response import train_response
from sparring.training.monitoring.progress import watching

_RESPONSE_STEPS = 1_000_000
# Where luck is large, as in poker, a few games would drown the gain. So a response is tested for
# this share of its training steps, if that is more games than were asked for.
_TEST_SHARE, _MOST_TEST_GAMES = 0.2, 50_000
_SHARPER = 0.5  # a temperature
_KEYS = (
    *("value", "ci95", "nash_conv", "gain", "games"),
    *("response", "response_steps", "response_score", "reason"),
)


class WorstCase:
    """`env` holds the game's keys. With `steps`, responses are trained even in a small game."""

    def __init__(
        self,
        arena: Arena,
        env: Layer,
        steps: int | None,
        games: int,
        seed: int,
        say: Callable[[str], None],
    ) -> None:
        self._arena, self._env, self._steps = arena, env, steps or _RESPONSE_STEPS
        self._games, self._seed, self._say = games, seed, say
        self._tree: GameTree | None = None
        self._obstacle: str | None = None
        if not arena.spec.is_scored:
            self._obstacle = "the game has no opponent to exploit an agent"
        elif steps is None and (game := _from_openspiel(arena.runtime.game)):
            try:
                self._tree = GameTree(game)
            except NotExactError as error:
                self._obstacle = f"{error}; --response-steps 1M gives a lower bound"

    def measure(self, entrant: Entrant, *, store: bool = False) -> dict[str, Any]:
        """With `store`, the result for a run's best agent is kept in its folder."""
        (name, player), spec = entrant, self._arena.spec
        entry: dict[str, Any] = {"agent": name, "method": "skipped", **dict.fromkeys(_KEYS)}
        if self._obstacle:
            return entry | {"reason": self._obstacle}
        if player.plans:
            return entry | {"reason": "a search is too slow to train a response against"}
        store = store and type(player) is NetworkPlayer and names_run(name)
        store = store and split_name(name)[1] is None
        response: Player
        if self._tree and has_exact_policy(player):
            total = self._tree.nash_conv(player, spec)
            entry |= {"method": "exact", "value": total / spec.seats, "nash_conv": total}
            response = self._tree.best_response(player, spec) if store else player
        else:
            bound, response = self._lower_bound(entrant)
            entry |= {"method": "lower_bound", "response_steps": self._steps, **bound}
        if store and entry["games"] != 0:
            assert isinstance(player, NetworkPlayer)
            self._store(name, player, entry, response)
        return entry

    def _store(
        self, name: str, agent: NetworkPlayer, entry: dict[str, Any], response: Player
    ) -> None:
        folder, steps = split_name(name)[0], entry["response_steps"]
        if steps and has_longer_response(folder, agent, steps):
            self._say(f"{name} keeps its earlier response, which trained for longer.")
            return
        try:
            write_worst_case(folder, agent, entry, response)
        except OSError as error:
            self._say(f"The result is not kept for the report of {name}: {error.strerror}.")
        else:
            if steps:
                self._say(f"The best response is kept as {folder.path}@{RESPONSE}.")

    def _lower_bound(self, entrant: Entrant) -> tuple[dict[str, Any], Player]:
        name, target = entrant
        responses: dict[Origin, Player] = {}
        starts: dict[Origin, str | None] = {"fresh": None}
        if isinstance(target, NetworkPlayer | MixturePlayer):
            responses["sharper"] = target.at_temperature(_SHARPER)
            shares = mixture_shares(name)
            starts["own_weights"] = max(shares, key=shares.__getitem__, default=name)
        for origin, start in starts.items():
            whence = "its own weights" if start else "nothing"
            self._say(
                f"Training a response to {name} from {whence}, "
                f"for {counted(self._steps, 'step')}..."
            )
            with watching() as observer:
                responses[origin] = train_response(
                    self._env, name, target, start, self._steps, self._seed, observer
                )
        affordable = _TEST_SHARE * self._steps / self._arena.game_length(target, (self._seed,))
        sides = len(self._arena.spec.sides)
        games = max(self._games, int(min(affordable, _MOST_TEST_GAMES)) // sides * sides)
        return lower_bound(self._arena, target, responses, games, self._seed)


def _from_openspiel(game: object) -> OpenSpielGame | None:
    if not isinstance(game, PythonGame):
        return None
    env = open_game(game.config, game.factory)
    if isinstance(env, OpenSpielGame):
        return env
    env.close()
    return None
