"""The copies of a Python game that a search steps, numbered as the nodes of its tree."""

import random
from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import numpy as np

from sparring.core.forms import library_actions, rows_of
from sparring.core.spaces import NOBODY, EnvSpec
from sparring.envs.python.contract import PythonEnv
from sparring.envs.python.random_play import first_reward, random_move
from sparring.envs.workers.env_batch import Activity
from sparring.envs.workers.records import row_layout
from sparring.envs.workers.step_writer import StepWriter


class Task(IntEnum):
    LOAD = 0  # drop all copies, and make `game` the root `node`
    STEP = 1  # play `action` in `child`, a copy of `node`
    ROLLOUT = 2  # play at random from `node`, for at most `steps`


_NUMBERS = ("task", "game", "node", "action", "child", "steps")
REQUEST = np.dtype([*((name, "i4") for name in _NUMBERS), ("seed", "i8")])


def answer_layout(spec: EnvSpec) -> np.dtype:
    movers = [(role.name, row_layout(role), (1,)) for role in spec.roles]
    flags = [("is_over", "?"), ("by_chance", "?")]
    return np.dtype([("movers", movers), ("reward", "f4", (spec.seats,)), *flags], True)


class CopiedGames:
    def __init__(self, spec: EnvSpec, activity: Activity) -> None:
        self._spec, self._activity, self._layout = spec, activity, answer_layout(spec)
        self._nodes: dict[int, tuple[PythonEnv, int]] = {}  # each with its mover
        self._moves: dict[int, list[Any]] = {}  # by seat: every action, in the library's form
        for role in spec.roles:
            actions = np.arange(role.action.choices)[:, None]
            moves = rows_of(library_actions(role.action, actions, actions[:, :0]))
            self._moves |= dict.fromkeys(role.seats, moves)

    def answer(self, games: Mapping[int, PythonEnv], asked: np.ndarray) -> np.ndarray:
        """All requests have one task. The `games` do not change."""
        answers = np.zeros(len(asked), self._layout)
        for role in self._spec.roles:
            movers = answers["movers"][role.name]
            movers["seat"], movers["legal"] = NOBODY, True
        writer, task = StepWriter(self._spec, answers["movers"]), asked["task"][0]
        rng = np.random.default_rng([asked["seed"][0], asked["node"][0]])
        if task == Task.LOAD:
            self._nodes.clear()
            for at, (number, node) in enumerate(asked[["game", "node"]].tolist()):
                views = games[number].views()
                answers["is_over"][at] = not self._keep(node, games[number], views)
                writer.write(at, views)
        elif task == Task.STEP:
            self._step(asked, answers, writer, rng)
        else:
            for at, (node, steps) in enumerate(asked[["node", "steps"]].tolist()):
                game, seat = self._nodes[node]
                self._activity.seats = (seat,)
                answers["reward"][at] = self._rollout(game.copy(rng), steps, rng)
        writer.flush()
        return answers

    def _keep(self, node: int, game: PythonEnv, views: Any) -> bool:
        if views:
            self._nodes[node] = game, views[0].seat
        return bool(views)

    def _step(
        self, asked: np.ndarray, answers: np.ndarray, writer: StepWriter, rng: np.random.Generator
    ) -> None:
        """A step involved chance if it moved `rng`, or one of the global generators."""
        reward, is_over, by_chance = (answers[name] for name in ("reward", "is_over", "by_chance"))
        activity, before, shared = self._activity, rng.bit_generator.state, _global_states()
        for at, (node, action, child) in enumerate(asked[["node", "action", "child"]].tolist()):
            parent, seat = self._nodes[node]
            activity.seats = (seat,)
            activity.calls += 1
            game = parent.copy(rng)
            result = game.step({seat: self._moves[seat][action]})
            if result.reward is not None:
                reward[at] = first_reward(result, self._spec.seats)
            if not result.is_over and self._keep(child, game, result.views):
                writer.write(at, result.views)
            else:
                is_over[at] = True
            if (after := rng.bit_generator.state) != before:
                by_chance[at], before = True, after
        by_chance |= _global_states() != shared

    def _rollout(self, game: PythonEnv, steps: int, rng: np.random.Generator) -> Any:
        self._activity.calls += 1
        if (quick := game.quick_rollout(steps, rng)) is not None:
            return quick
        returns, views = np.zeros(self._spec.seats), game.views()
        for _ in range(steps):
            self._activity.calls += 1
            seat, _, legal = views[0]
            result = game.step({seat: random_move(self._spec.role_of(seat).action, legal, rng)})
            returns, views = returns + first_reward(result, self._spec.seats), result.views
            if result.is_over:
                break
        return returns


def _global_states() -> tuple[Any, ...]:
    _, words, *place = np.random.get_state()
    return random.getstate(), np.asarray(words).tobytes(), place
