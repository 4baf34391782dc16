"""What a search must know of a game and no spec declares, from a few seeded random games."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from sparring.core.errors import GameError, SparringError, UsageError
from sparring.core.spaces import EnvSpec, name_fields
from sparring.core.user_code import HungError, describe_error, no_answer, run_with_timeout
from sparring.envs.python.contract import PythonEnv, StepResult
from sparring.envs.python.random_play import first_reward, random_move
from sparring.envs.python.seeds import global_generators_seeded, seed_global_generators

_GAMES, _STEPS = 24, 600
_TRIES = 12


class Survey(NamedTuple):
    total: float | None  # the seats' future returns add up to this, if one's gain is another's loss
    pays_at_end: bool  # and never on the way
    has_own_dice: bool = False  # it draws chance from a source that a copy cannot be given


def survey_game(make: Callable[[], PythonEnv], spec: EnvSpec, timeout: float) -> Survey:
    """Refuses a game whose state holds chance that was drawn early and is not yet shown."""
    surveyor = _Surveyor(spec.seats)
    try:
        with global_generators_seeded(), closing(make()) as first, closing(make()) as second:
            run_with_timeout(itertools.islice(surveyor.play(first, second), _STEPS), timeout)
    except SparringError:
        raise
    except HungError as error:
        raise GameError(f"A copy of the game hangs{error}: {no_answer(timeout)}") from None
    except Exception as error:
        raise GameError(f"A copy of the game failed. {describe_error(error)}") from error
    pays_at_end = not np.any(surveyor.on_the_way)
    sums = np.sum(surveyor.at_end or [np.zeros(1)], axis=1)
    is_zero_sum = np.allclose([*sums, *map(np.sum, surveyor.on_the_way)], 0, atol=1e-5)
    has_total = spec.kind == "competitive" and (pays_at_end or is_zero_sum)
    return Survey(float(sums.mean()) if has_total else None, pays_at_end, surveyor.has_own_dice)


class _Surveyor:
    """Plays each game beside a twin that has looked the same so far, though its dice differed.

    If the same move with the same dice then parts the two, one held something unseen.
    """

    def __init__(self, seats: int) -> None:
        self._seats, self._seeds = seats, itertools.count()
        self._rng = np.random.default_rng(0)
        self.on_the_way: list[np.ndarray] = []
        self.at_end: list[np.ndarray] = []
        self.has_own_dice = False

    def play(self, first: PythonEnv, second: PythonEnv) -> Iterator[None]:
        if first.declares_chance and not first.spec.perfect_information:
            raise UsageError(
                "Search would cheat in this game: its library says that it hides something, and "
                "env.perfect_information cannot change that."
            )
        for _ in range(_GAMES):
            game, result = first, first.reset(next(self._seeds))
            look, tries = self._look(result), itertools.islice(self._seeds, _TRIES)
            twin = second if any(self._look(second.reset(seed)) == look for seed in tries) else game
            while not result.is_over:
                seat, _, legal = result.views[0]
                move = {seat: random_move(game.spec.role_of(seat).action, legal, self._rng)}
                game, twin, result = self._step(game, twin, move)
                rewards = self.at_end if result.is_over else self.on_the_way
                rewards.append(first_reward(result, self._seats))
                yield

    def _step(
        self, game: PythonEnv, twin: PythonEnv, move: dict[int, Any]
    ) -> tuple[PythonEnv, PythonEnv, StepResult]:
        seed = next(self._seeds)
        following, result = _after(game, move, seed)
        look = self._look(result)
        if game.declares_chance or self.has_own_dice:
            return following, following, result
        with_same_dice, twins_result = _after(twin, move, seed)
        if self._look(twins_result) != look:
            looks = (
                {self._look(_after(each, move, seed)[1]) for _ in range(_TRIES)}
                for each in (game, twin)
            )
            if all(len(each) == 1 for each in looks) and twin is not game:
                raise UsageError(
                    "Search would cheat in this game: its state holds chance that was drawn "
                    "earlier and that the observation does not show, such as a shuffled deck or "
                    "the next roll. Draw it in the step that reveals it, or show it."
                )
            self.has_own_dice = True
        with_other_dice, twins_result = _after(twin, move, next(self._seeds))
        is_alike = self._look(twins_result) == look
        return following, with_other_dice if is_alike else with_same_dice, result

    def _look(self, result: StepResult) -> bytes:
        parts: list[Any] = [first_reward(result, self._seats), result.is_over]
        for seat, obs, legal in () if result.is_over else result.views:
            parts += [seat, () if legal is None else legal, *name_fields(obs).values()]
        return b"".join(np.asarray(part, float).tobytes() for part in parts)


def _after(game: PythonEnv, move: dict[int, Any], seed: int) -> tuple[PythonEnv, StepResult]:
    seed_global_generators(seed)
    game = game.copy(np.random.default_rng(seed))
    return game, game.step(move)
