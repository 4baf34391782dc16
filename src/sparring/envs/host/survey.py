"""A few seeded random games, to settle what a Python game's library does not declare."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparring.core.spaces import EnvSpec, Role, name_fields
from sparring.envs.host.contract import HostEnv, Moment, View
from sparring.envs.host.library import LibraryGame
from sparring.envs.host.random_play import random_move, watched
from sparring.envs.inference import Evidence, Sight, flattened, settle

_GAMES = 32
_STEPS = 1500
_SIGHTS = 200  # positions that every seat is shown


class Survey(NamedTuple):
    spec: EnvSpec
    is_guess: bool = False  # nobody scored, so the kind is a guess


def survey(game: HostEnv, timeout: float) -> Survey:
    """Uses `game` up. A fault ends the survey early, and is left for training to report."""
    evidence = Evidence([], [])
    with contextlib.suppress(Exception):
        watched(_play(game, evidence), timeout)
    if not _is_undeclared(game):
        return Survey(game.spec)
    assert isinstance(game, LibraryGame)
    evidence = Evidence(list(evidence.rewards), list(evidence.sights))  # a hung game may wake
    is_guess = not evidence.has_scores and "kind" not in game.spec.model_fields_set
    return Survey(settle(game.spec, game.names, evidence), is_guess)


def _is_undeclared(game: HostEnv) -> bool:
    return isinstance(game, LibraryGame) and game.spec.seats > 1


def _play(game: HostEnv, evidence: Evidence) -> Iterator[None]:
    with contextlib.closing(game):
        if not (isinstance(game, LibraryGame) and _is_undeclared(game)):
            return
        spec, rng, left = game.spec, np.random.default_rng(0), _STEPS
        while left and len(evidence.rewards) < _GAMES:
            moment, rewards = game.reset(None if evidence.rewards else 0), []
            while left and not (moment.terminated or moment.truncated):
                yield
                if len(evidence.sights) < _SIGHTS:
                    evidence.sights.append(_sight(game, moment.views))
                moment = game.step(
                    {
                        view.seat: random_move(spec.role_of(view.seat).action, view.legal, rng)
                        for view in moment.views
                    }
                )
                rewards.append(_reward(moment, spec.seats))
                left -= 1
            yield
            # A game cut short has paid some seats and not yet others, unless they move at once.
            is_whole = moment.terminated or moment.truncated or spec.simultaneous
            if is_whole or not evidence.rewards:
                evidence.rewards.append(np.stack(rewards))


def _sight(game: LibraryGame, views: Sequence[View]) -> Sight:
    spec = game.spec
    seen = {view.seat: _vector(spec.role_of(view.seat), view.obs) for view in views}
    movers = list(seen)
    for seat in set(range(spec.seats)) - set(movers):
        with contextlib.suppress(Exception):  # a game need not answer out of turn
            seen[seat] = _vector(spec.role_of(seat), game.observe(seat))
    return Sight(movers, seen)


def _vector(role: Role, obs: Any) -> np.ndarray:
    arrays = name_fields(obs)
    return flattened(np.reshape(arrays[field.name], field.shape) for field in role.observation)


def _reward(moment: Moment, seats: int) -> np.ndarray:
    if moment.reward is None:
        return np.zeros(seats)
    return np.asarray_chkfinite(moment.reward, float).reshape(seats, -1)[:, 0]
