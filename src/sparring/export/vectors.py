"""Test vectors: a few random games, with what the agent sees and answers in each position."""

import contextlib
import json
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from sparring.core.errors import GameError
from sparring.core.forms import flat_action, library_observation, rows_of
from sparring.core.spaces import ActionSpace, Role, name_fields
from sparring.core.user_code import describe_error, prints_to, run_with_timeout
from sparring.envs.catalog import open_game
from sparring.envs.contract import Env
from sparring.envs.python.contract import PythonEnv, PythonGame, SeatView
from sparring.envs.python.random_play import random_game
from sparring.envs.python.seeds import global_generators_seeded, seed_global_generators
from sparring.envs.stepped_game import SteppedGame
from sparring.export.move import branches, flat_fields, flat_size
from sparring.export.source import MARK
from sparring.players.agent import Agent
from sparring.store.formats import VERSIONS

_GAMES, _STEPS = 4, 100
_NUMBERS = 250_000  # observed in a game; larger observations get fewer steps


def vectors(
    game: Env | PythonGame, agent: Agent, role: Role, metadata: Mapping[str, Any], has_value: bool
) -> str:
    games = _random_games(game, min(_STEPS, 2 + _NUMBERS // max(flat_size(role), 1)), role)
    for steps in games:
        memories: dict[int, Any] = {}
        for move in (move for step in steps for move in step if "obs" in move):
            _add_answers(move, agent, role, memories, has_value)
    head = {"about": MARK, "format_version": VERSIONS["vectors"], **metadata}
    head |= {"obs": flat_fields(role), "branches": branches(role.action)}
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in head.items()]
    listed = (
        ",\n".join(
            json.dumps({"step": number, **move})
            for number, step in enumerate(steps)
            for move in step
        )
        for steps in games
    )
    return "{\n" + ",\n".join(lines) + ',\n"games": [[\n' + "\n], [\n".join(listed) + "\n]]}\n"


def _random_games(game: Env | PythonGame, most: int, role: Role) -> list[list[list[dict]]]:
    """Each game's steps, and each step's moves."""
    games: list[list[list[dict]]] = []

    def play(env: PythonEnv) -> Iterator[None]:
        for seed in range(_GAMES):
            seed_global_generators(seed)
            rngs, steps = [np.random.default_rng(seed)] * game.spec.seats, list[list[dict]]()

            def note(actions: dict[int, Any], steps: list[list[dict]] = steps) -> None:
                for move in steps[-1]:
                    space = game.spec.role_of(move["seat"]).action
                    move["played"] = _plain_action(space, actions[move["seat"]])

            for result, _ in random_game(env, seed, rngs, note):
                yield
                if result.is_over or len(steps) == most:
                    break
                steps.append([_position(env, view, role) for view in result.views])
            games.append(steps)

    def in_python(game: PythonGame) -> Iterator[None]:
        with contextlib.closing(open_game(game.config, game.factory)) as env:
            yield from play(env)

    try:
        with prints_to(sys.stderr), global_generators_seeded():
            if isinstance(game, PythonGame):
                run_with_timeout(in_python(game), game.config.timeout)
            else:
                list(play(SteppedGame(game, optimise=False)))
    except Exception as error:
        raise GameError(f"The game failed in random play: {describe_error(error)}") from error
    return games


def _position(env: PythonEnv, view: SeatView, role: Role) -> dict[str, Any]:
    position: dict[str, Any] = {"seat": int(view.seat), "played": None}
    if view.seat in role.seats:
        fields = name_fields(view.obs)
        numbers = [np.ravel(fields[field.name]).astype(np.float32) for field in role.given]
        legal = np.ones(role.action.choices) if view.legal is None else np.ravel(view.legal)
        position |= {"obs": _short(np.concatenate(numbers)), "legal": legal.astype(bool).tolist()}
    return position


def _add_answers(
    move: dict[str, Any], agent: Agent, role: Role, memories: dict[int, Any], has_value: bool
) -> None:
    flat, seat = np.array(move["obs"], np.float32), move["seat"]
    arrays = {
        name: flat[each["offset"] :][: np.prod(each["shape"], dtype=int)].reshape(1, *each["shape"])
        for name, each in flat_fields(role).items()
    }
    given = library_observation(role.given, arrays), [move["legal"]], memories.get(seat)
    if role.action.branches:
        move["probs"] = _short(agent.probs(*given, seat=seat)[0][0])
    if has_value:
        move["value"] = _short(agent.value(*given, seat=seat))[0]
    action, memories[seat] = agent.act(*given, greedy=True, seat=seat)
    move["greedy"] = _plain_action(role.action, rows_of(action)[0])


def _plain_action(space: ActionSpace, action: Any) -> Any:
    """As `act` gives it in JavaScript."""
    indices, vector = flat_action(space, action)
    choices = [int(i) + each["start"] for i, each in zip(indices, branches(space), strict=True)]
    discrete = choices[0] if len(choices) == 1 else choices
    if not space.bounds:
        return discrete
    return {"discrete": discrete, "continuous": _short(vector)} if choices else _short(vector)


def _short(numbers: np.ndarray) -> list[float]:
    """Without the digits that float32 does not have."""
    return [
        int(each) if each % 1 == 0 and abs(each) < 2**24 else float(str(each)) for each in numbers
    ]
