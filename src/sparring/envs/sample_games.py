"""A few seeded random games, played once and replayed later to see whether the rules changed."""

import contextlib
import itertools
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from sparring.core.forms import flat_action, library_actions, rows_of
from sparring.core.spaces import EnvSpec, name_fields
from sparring.core.user_code import prints_to, run_with_timeout
from sparring.envs.catalog import open_game
from sparring.envs.contract import Env
from sparring.envs.python.contract import PythonEnv, PythonGame, StepResult
from sparring.envs.python.random_play import random_move
from sparring.envs.python.seeds import global_generators_seeded, seed_global_generators
from sparring.envs.stepped_game import SteppedGame

_GAMES = 16
_STEPS = 500
_SECONDS = 0.3  # a slow game gets fewer steps
_REPLAYS = 3  # that must agree on a difference
_ROUNDING = 1e-4  # of the largest reward or observation
_JUMP = 100  # rounding errors do not grow by this much in a step

Moves = list[tuple[int, list[int], list[float]]]  # each mover's seat, choices and vector
Choose = Callable[[EnvSpec, StepResult], Moves | None]  # None abandons the game


class Step(NamedTuple):
    """What came back from a reset or a move."""

    over: bool
    seats: list[int]
    legal: int  # a checksum
    rewards: list[float]
    observed: tuple[float, float]  # a fixed projection of the observations, and their norm


class SampleGame(NamedTuple):
    seed: int
    moves: list[Moves]
    steps: list[Step]  # one more than the moves


def play_samples(game: Env | PythonGame) -> list[SampleGame]:
    """Empty if the game does not repeat from its seeds. An error is left for training to report."""
    found: list[SampleGame] = []

    def work(env: PythonEnv) -> Iterator[None]:
        choose, first, again = _at_random(), list[SampleGame](), list[SampleGame]()
        for seed in range(_GAMES):
            yield from _play(env, seed, choose, first)
            if not first[-1].steps[-1].over:
                break
        yield from _replay(env, first, again)
        if again == first:
            found.extend(first)

    attempt(game, work)
    return found


def find_change(game: Env | PythonGame, samples: list[SampleGame]) -> str | None:
    """Where the game now differs from the samples, in words."""
    replays: list[list[SampleGame]] = []

    def work(env: PythonEnv) -> Iterator[None]:
        for _ in range(_REPLAYS):
            replays.append([])
            with contextlib.suppress(Exception):  # a stored move may be refused now
                yield from _replay(env, samples, replays[-1])
            if _difference(samples, replays[-1]) is None:
                return

    attempt(game, work)
    repeats = len(replays) == _REPLAYS and all(each == replays[0] for each in replays)
    return _difference(samples, replays[0]) if repeats else None


def attempt(game: Env | PythonGame, work: Callable[[PythonEnv], Iterator[None]]) -> None:
    """`run_on_copy`, whose error is left for training to report."""
    with contextlib.suppress(Exception):
        run_on_copy(game, work)


def run_on_copy(game: Env | PythonGame, work: Callable[[PythonEnv], Iterator[None]]) -> None:
    """`work` yields after each step, which restarts a Python game's timeout."""

    def in_python(game: PythonGame) -> Iterator[None]:
        with contextlib.closing(open_game(game.config, game.factory)) as copy:
            yield from work(copy)

    with prints_to(sys.stderr), global_generators_seeded():
        if isinstance(game, PythonGame):
            run_with_timeout(in_python(game), game.config.timeout)
        else:
            with jax.default_matmul_precision("highest"):  # a GPU's default is coarser
                list(work(SteppedGame(game, optimise=False)))  # for only a few hundred steps


def _play(env: PythonEnv, seed: int, choose: Choose, into: list[SampleGame]) -> Iterator[None]:
    """Appends as it goes, so that an error leaves the steps before it."""

    def action(seat: int, choices: list[int], vector: list[float]) -> Any:
        space = env.spec.role_of(seat).action
        return rows_of(library_actions(space, np.array([choices], int), np.array([vector])))[0]

    seed_global_generators(seed)
    result = env.reset(seed)
    into.append(game := SampleGame(seed, [], [_summary(result)]))
    while not result.is_over and (moves := choose(env.spec, result)) is not None:
        yield
        result = env.step({move[0]: action(*move) for move in moves})
        game.moves.append(moves)
        game.steps.append(_summary(result))


def _replay(env: PythonEnv, samples: list[SampleGame], into: list[SampleGame]) -> Iterator[None]:
    for sample in samples:
        yield from _play(env, sample.seed, _as_stored(sample), into)


def _as_stored(sample: SampleGame) -> Choose:
    moves = iter(sample.moves)
    return lambda spec, result: next(moves, None)


def _at_random() -> Choose:
    """Until the steps or the time are spent."""
    rng, taken, end = np.random.default_rng([_GAMES, _STEPS]), itertools.count(), np.inf

    def choose(spec: EnvSpec, result: StepResult) -> Moves | None:
        nonlocal end
        if (step := next(taken)) == 1:  # the first may have had to compile
            end = time.monotonic() + _SECONDS
        if step >= _STEPS or time.monotonic() > end:
            return None
        moves = []
        for seat, _, legal in result.views:
            space = spec.role_of(seat).action
            choices, vector = flat_action(space, random_move(space, legal, rng))
            moves.append((int(seat), choices.tolist(), vector.tolist()))
        return moves

    return choose


def _summary(result: StepResult) -> Step:
    over = result.is_over
    views = [] if over else sorted(result.views, key=lambda view: view.seat)
    masks = (np.asarray(view.legal, bool).tobytes() for view in views if view.legal is not None)
    fields = (field for view in views for _, field in sorted(name_fields(view.obs).items()))
    values = np.concatenate([[], *map(_numbers, fields)])
    observed = float(values @ np.cos(np.arange(len(values)))), float(np.linalg.norm(values))
    rewards = _numbers([] if result.reward is None else result.reward)
    nonzero = rewards.tolist() if rewards.any() else []
    return Step(
        over, [int(view.seat) for view in views], zlib.crc32(b"".join(masks)), nonzero, observed
    )


def _numbers(values: Any) -> np.ndarray:
    return np.nan_to_num(np.ravel(np.asarray(values, float)), posinf=0, neginf=0)


def _difference(stored: list[SampleGame], replayed: list[SampleGame]) -> str | None:
    """Stops comparing a game once rounding errors have built up, as it may then diverge."""
    steps = [step for game in (*stored, *replayed) for step in game.steps]
    largest_reward = max((abs(each) for step in steps for each in step.rewards), default=1.0)
    largest_norm = max((step.observed[1] for step in steps), default=0.0) or 1.0
    for old, new in zip(stored, replayed, strict=False):
        drift = 0.0
        for number, (then, now) in enumerate(zip(old.steps, new.steps, strict=False)):
            pairs = itertools.zip_longest(then.rewards, now.rewards, fillvalue=0.0)
            errors = {
                "the game's end comes at another move": float(then.over != now.over),
                "other seats are to move": float(then.seats != now.seats),
                "other moves are legal": float(then.legal != now.legal),
                f"the rewards are {_shown(now.rewards)}, and were {_shown(then.rewards)}": max(
                    (abs(a - b) / largest_reward for a, b in pairs), default=0.0
                ),
                "the observations differ": abs(then.observed[0] - now.observed[0]) / largest_norm,
            }
            for what, error in errors.items():
                if error > max(_ROUNDING, _JUMP * drift):
                    return f"after move {number} of the game with seed {old.seed}, {what}"
            if (drift := max(drift, *errors.values())) > _ROUNDING / 10:
                break
    return None


def _shown(rewards: list[float]) -> str:
    return f"[{', '.join(f'{each:g}' for each in rewards)}]" if rewards else "0"
