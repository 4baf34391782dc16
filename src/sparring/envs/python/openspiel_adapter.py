"""OpenSpiel's games. It is an extra, so it is imported only to make one."""

import functools
import importlib
import inspect
import random
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from sparring.core.errors import GameError, UsageError
from sparring.core.spaces import ActionSpace, EnvSpec, Kind, ObservationField, Role
from sparring.envs.arguments import checked
from sparring.envs.python import openspiel_text
from sparring.envs.python.contract import PythonEnv, SeatView, StepResult, Visibility
from sparring.envs.python.library import LibraryGame, refuse_near_miss

NAMES = (
    "backgammon",
    "breakthrough",
    "connect_four",
    "goofspiel",
    "hearts",
    "kuhn_poker",
    "leduc_poker",
    "liars_dice",
    "tic_tac_toe",
    "tiny_hanabi",
)

_CHANCE, _SIMULTANEOUS, _TERMINAL = -1, -2, -4  # pyspiel.PlayerId
_KINDS: dict[str, Kind] = {"IDENTICAL": "cooperative", "GENERAL_SUM": "mixed"}
_MOST_CHOICES = 2**17
_MOST_RESETS = 1000


def make(name: str, kwargs: Mapping[str, Any]) -> PythonEnv | None:
    """`name` may carry parameters, as in `kuhn_poker(players=3)`; `kwargs` add to them."""
    import pyspiel

    if name.startswith("python_"):
        importlib.import_module("open_spiel.python.games")  # which registers them
    short = name.partition("(")[0]
    if short not in pyspiel.registered_names():
        refuse_near_miss("openspiel", short, pyspiel.registered_names(), cutoff=0.7)
        return None
    if name.count("(") != name.count(")"):
        raise UsageError(f"openspiel:{name} has unmatched brackets. Write GAME(a=1,b=2).")
    given = {**pyspiel.game_parameters_from_string(name), **kwargs}
    given.pop("name", None)
    loaded = pyspiel.load_game(short, _checked(short, given))
    game = OpenSpielGame(loaded)
    game.is_local = not type(loaded).__module__.startswith(("pyspiel", "open_spiel."))
    return game


def wrap(made: Any) -> PythonEnv | None:
    """What a factory made, or None if it is not an OpenSpiel game."""
    import pyspiel

    return OpenSpielGame(made) if isinstance(made, pyspiel.Game) else None


class OpenSpielGame(LibraryGame):
    """Chance is played here, so a step is a move and the chance after it."""

    library = "OpenSpiel"
    keeps_generator = declares_chance = True

    def __init__(self, game: Any) -> None:
        self.game, about = game, game.get_type()
        self._about, self._choices = about, game.num_distinct_actions()
        _require_playable(about, self._choices)
        self._has_recall = about.provides_information_state_tensor
        self._shape = tuple(
            game.information_state_tensor_shape()
            if self._has_recall
            else game.observation_tensor_shape()
        )
        self._has_step_rewards = about.reward_model.name != "TERMINAL"
        self._rng: Any = random.Random(0)  # a copy has NumPy's
        self._has_public_chance = not openspiel_text.hides_state(about)
        self.names = [f"player_{seat}" for seat in range(game.num_players())]
        layout = (
            game.information_state_tensor_layout()
            if self._has_recall
            else game.observation_tensor_layout()
        )
        channels_first = len(self._shape) == 3 and layout.name == "CHW"
        field = ObservationField(shape=self._shape, channels_first=channels_first)
        role = Role(
            seats=tuple(range(len(self.names))),
            observation=(field,),
            action=ActionSpace(branches=(self._choices,)),
        )
        is_alone = len(self.names) == 1
        simultaneous = about.dynamics.name == "SIMULTANEOUS" and not is_alone
        self.spec = EnvSpec(
            roles=(role,),
            kind="cooperative" if is_alone else _KINDS.get(about.utility.name, "competitive"),
            simultaneous=simultaneous,
            truncates=False,
            # Seats that move at once do not see each other's move, whatever OpenSpiel calls it.
            perfect_information=about.information.name == "PERFECT_INFORMATION"
            and not simultaneous,
        )
        is_duel = (
            len(self.names) == 2 and about.utility.name == "ZERO_SUM" and not self._has_step_rewards
        )
        # Random play may never finish or win a long board game. The rest are measured.
        if is_duel and self.spec.perfect_information and game.max_utility() == 1:
            self.spec = self.spec.model_copy(update={"stakes_vary": False})

    @classmethod
    def at(cls, state: Any) -> Self:
        """The game at a position of the caller's, where a player is to move or it is over."""
        if state.is_chance_node():
            raise UsageError("The state is at a chance node. Apply a chance outcome first.")
        game = cls(state.get_game())
        game.state, game._returns, game._player = state, state.returns(), state.current_player()
        return game

    def reset(self, seed: int | None) -> StepResult:
        if seed is not None:
            self._seed(seed)
        self._returns = [0.0] * len(self.names)
        for _ in range(_MOST_RESETS):  # chance alone may end a game, and then nobody has played
            self.state = self.game.new_initial_state()
            if (player := self._play_chance()) != _TERMINAL:
                return StepResult(self._views(player))
        raise GameError(f"{self.game} ends before anybody moves. Change its parameters.")

    def step(self, actions: Mapping[int, Any]) -> StepResult:
        state = self.state
        if self._player == _SIMULTANEOUS:
            state.apply_actions([actions.get(seat, 0) for seat in range(len(self.names))])
        else:
            state.apply_action(actions[self._player])
        player = self._play_chance()
        if player == _TERMINAL:
            return StepResult((), self._rewards(), True)
        return StepResult(self._views(player), self._rewards() if self._has_step_rewards else None)

    def views(self) -> list[SeatView]:
        return [] if self._player == _TERMINAL else self._views(self._player)

    def copy(self, rng: np.random.Generator) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), state=self.state.clone(), _rng=rng)
        return twin

    def own_state(self, rng: np.random.Generator) -> Any:
        return self.state.clone()

    def quick_rollout(self, steps: int, rng: np.random.Generator) -> Any:
        import pyspiel

        seed, seats = int(rng.random() * 2**30), range(len(self.names))
        bots = [pyspiel.make_uniform_random_bot(seat, seed + 1 + seat) for seat in seats]
        return np.subtract(pyspiel.evaluate_bots(self.state, bots, seed), self._returns)

    def can_copy(self) -> bool:
        """Not if the game rolls its own dice, which its states would share."""
        return self._about.chance_mode.name != "SAMPLED_STOCHASTIC"

    def observe(self, seat: int) -> np.ndarray:
        state = self.state
        tensor = state.information_state_tensor if self._has_recall else state.observation_tensor
        return np.array(tensor(seat), np.float32).reshape(self._shape)

    def render(self, seat: int) -> str | None:
        return openspiel_text.state_text(self._about, self.state, seat)

    def action_name(self, seat: int, action: int) -> str:
        return openspiel_text.move_text(self._about, self.state, seat, action)

    def visibility(self) -> Visibility:
        return Visibility(openspiel_text.has_public_moves(self._about), safe_render=True)

    def chance_outcomes(self) -> list[str]:
        return list(map(openspiel_text.chance_text, self._outcomes))

    def end_reason(self, seat: int) -> str | None:
        return openspiel_text.end_text(self._about, self.state, seat)

    def _seed(self, seed: int) -> None:
        self._rng.seed(int(seed))
        if self._about.chance_mode.name != "SAMPLED_STOCHASTIC":
            return
        # Such a game rolls its own dice, and its copies would all roll the same.
        import pyspiel

        for key in {"rng_seed", "seed"} & set(self._about.parameter_specification):
            given = {**self.game.get_parameters(), key: self._rng.randrange(2**31)}
            self.game = pyspiel.load_game(self._about.short_name, given)

    def _play_chance(self) -> int:
        state = self.state
        self._outcomes: list[str] = []
        while (player := state.current_player()) == _CHANCE:
            left = self._rng.random()
            for outcome, chance in state.chance_outcomes():  # noqa: B007
                if (left := left - chance) < 0:
                    break
            if self._has_public_chance:
                self._outcomes.append(state.action_to_string(_CHANCE, outcome))
            state.apply_action(outcome)
        self._player: int = player
        return player

    def _views(self, player: int) -> list[SeatView]:
        views = []
        for seat in range(len(self.names)) if player == _SIMULTANEOUS else (player,):
            if moves := self.state.legal_actions(seat):
                legal = np.zeros(self._choices, bool)
                legal.put(moves, True)
                views.append(SeatView(seat, self.observe(seat), legal))
        return views

    def _rewards(self) -> list[float]:
        before, self._returns = self._returns, self.state.returns()
        return [now - then for now, then in zip(self._returns, before, strict=True)]


def _require_playable(about: Any, choices: int) -> None:
    name = f"openspiel:{about.short_name}"
    if about.dynamics.name == "MEAN_FIELD":
        raise UsageError(
            f"{name} is a mean-field game: one player meets a distribution, and there are no "
            "seats to fill. Choose a game with turns or simultaneous moves."
        )
    if not (about.provides_information_state_tensor or about.provides_observation_tensor):
        raise UsageError(
            f"{name} has no information-state or observation tensor, so a network has nothing "
            "to read. Wrap it in a PettingZoo game that encodes its states."
        )
    if not 0 < choices <= _MOST_CHOICES:
        raise UsageError(
            f"{name} has {choices:,} distinct actions, and Sparring takes 1 to "
            f"{_MOST_CHOICES:,}. Make the game smaller with env.kwargs."
        )


@functools.cache
def _defaults(short: str) -> dict[str, Any]:
    import pyspiel

    (about,) = (one for one in pyspiel.registered_games() if one.short_name == short)
    return about.parameter_specification


def _checked(short: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """OpenSpiel would refuse these too, but it also prints, and takes no 1 for 1.0."""
    import pyspiel

    defaults = _defaults(short)
    parameters = {
        name: inspect.Parameter(  # kriegspiel's 50_move_rule is no Python name
            "option", inspect.Parameter.KEYWORD_ONLY, default=value, annotation=type(value)
        )
        for name, value in defaults.items()
    }
    arguments = checked(f"openspiel:{short}", given, parameters)
    for name, value in arguments.items():
        if isinstance(defaults[name], str):
            arguments[name] = str(value)
        elif isinstance(defaults[name], dict) and isinstance(value, str):  # a game within a game
            arguments[name] = pyspiel.game_parameters_from_string(value)
    return arguments
