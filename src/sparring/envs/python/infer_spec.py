"""A few seeded random games, to infer what a Python game's library does not declare."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparring.core.spaces import EnvSpec, Role, name_fields
from sparring.core.user_code import run_with_timeout
from sparring.envs.config import EnvConfig
from sparring.envs.inference import (
    ENOUGH_GAMES,
    Position,
    RandomPlay,
    flattened,
    infer_roles_and_teams,
    with_roles,
)
from sparring.envs.python.contract import PythonEnv, SeatView
from sparring.envs.python.game_kind import are_aligned
from sparring.envs.python.library import LibraryGame
from sparring.envs.python.random_play import first_reward, random_game
from sparring.envs.python.seeds import global_generators_seeded, own_generator, reset_seeds

_GAMES = 32
_STEPS = 1500
_SLOW_STEPS = 150  # of a very slow game
VERY_SLOW_STEP = 0.01  # seconds
_POSITIONS = 200  # positions at which every seat's observation is recorded
_MOST_NUMBERS = 2**26  # in all of those
_GUESS = "Random play gave {}, so the kind {} is a guess. Set env.kind to be sure."


class InferredSpec(NamedTuple):
    spec: EnvSpec  # with the config's roles, but not yet its kind and teams
    spec_warning: str | None = None  # if the kind is a guess
    returns: Sequence[np.ndarray] = ()  # of the random games that ended


def infer_spec(game: PythonEnv, config: EnvConfig) -> InferredSpec:
    """Closes `game`. An episode that raises is dropped, and training will report the error."""
    spec, spec_warning, responds = game.spec, None, True
    played, returns = RandomPlay([], []), list[np.ndarray]()
    infers = game.is_inferred and not config.is_complete
    may_be_scored = spec.seats > 1 and (config.kind or spec.kind) != "cooperative"
    has_stakes = config.stakes_vary is not None or "stakes_vary" in spec.model_fields_set
    with global_generators_seeded():
        if infers or (may_be_scored and not has_stakes):
            responds = _attempt(_play(game, played, returns), config)
        if infers and isinstance(game, LibraryGame):
            spec, is_guess = _inferred(game, config, played, responds)
            if is_guess and config.kind is None:
                spec_warning = _GUESS.format("no rewards", spec.kind)
            elif sum(map(len, played.rewards)) <= _SLOW_STEPS and len(returns) < ENOUGH_GAMES:
                is_open = config.kind is None and "kind" not in game.spec.model_fields_set
                spec_warning = _GUESS.format("too few games", spec.kind) if is_open else None
    _attempt(_closing(game), config)
    if game.is_inferred and isinstance(game, LibraryGame):
        groups = config.roles_in(game.spec) or [role.seats for role in spec.roles]
        shows = any(role.sees_seat for role in spec.roles)
        shows = shows if config.show_seat is None else config.show_seat
        spec = with_roles(spec, game.names, groups, shows)
    return InferredSpec(spec, spec_warning, list(returns))


def _inferred(
    game: LibraryGame, config: EnvConfig, played: RandomPlay, responds: bool
) -> tuple[EnvSpec, bool]:
    played = RandomPlay(
        list(played.rewards), list(played.positions)
    )  # a hung game may still append
    spec = infer_roles_and_teams(game.spec, game.names, played)
    is_open = "kind" not in game.spec.model_fields_set

    def test_for_cooperation() -> Iterator[None]:
        nonlocal spec
        if (yield from are_aligned(game)):
            spec = infer_roles_and_teams(
                game.spec.model_copy(update={"kind": "cooperative"}), game.names, played
            )

    if responds and is_open and spec.kind == "mixed":
        _attempt(test_for_cooperation(), config)
    return spec, is_open and not played.has_rewards


def _attempt(steps: Iterator[None], config: EnvConfig) -> bool:
    with contextlib.suppress(Exception):
        run_with_timeout(steps, config.timeout)
        return True
    return False


def _closing(game: PythonEnv) -> Iterator[None]:
    game.close()
    yield


def _play(game: PythonEnv, played: RandomPlay, returns: list[np.ndarray]) -> Iterator[None]:
    spec, left, seconds = game.spec, _STEPS, []
    rngs = [own_generator(0)] * spec.seats
    width = sum(len(role.seats) * field.width for role in spec.roles for field in role.observation)
    positions = min(_POSITIONS, _MOST_NUMBERS / max(width, 1))
    for seed in itertools.islice(reset_seeds(game, 0), _GAMES):
        with contextlib.suppress(Exception):
            rewards = []
            for step, (result, taken) in enumerate(random_game(game, seed, rngs)):
                if step:
                    left -= 1
                    seconds.append(taken)
                    if len(seconds) == _SLOW_STEPS and min(seconds) > VERY_SLOW_STEP:
                        left = 0
                    rewards.append(first_reward(result, spec.seats))
                if result.is_over or not left:
                    break
                yield
                if isinstance(game, LibraryGame) and len(played.positions) < positions:
                    played.positions.append(_position(game, result.views))
            if result.is_over:
                returns.append(np.sum(rewards, axis=0).reshape(spec.seats))
            # An unfinished game in turns may have rewarded some seats and not yet others.
            if result.is_over or spec.simultaneous or not played.rewards:
                played.rewards.append(np.stack(rewards))
        yield
        if not left:
            return


def _position(game: LibraryGame, views: Sequence[SeatView]) -> Position:
    spec = game.spec
    seen = {view.seat: _vector(spec.role_of(view.seat), view.obs) for view in views}
    movers = list(seen)
    for seat in set(range(spec.seats)) - set(movers):
        with contextlib.suppress(Exception):  # a game need not answer out of turn
            seen[seat] = _vector(spec.role_of(seat), game.observe(seat))
    return Position(movers, seen)


def _vector(role: Role, obs: Any) -> np.ndarray:
    arrays = name_fields(obs)
    return flattened(np.reshape(arrays[field.name], field.shape) for field in role.observation)
