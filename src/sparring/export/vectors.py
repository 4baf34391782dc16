"""Test vectors: a few random games, with what the agent sees and answers in each position."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from sparring.core.errors import GameError, SparringError
from sparring.core.forms import flat_action, library_observation, rows_of
from sparring.core.spaces import ActionSpace, Role, name_fields
from sparring.core.user_code import describe_error
from sparring.envs.contract import Env
from sparring.envs.python.contract import PythonEnv, PythonGame, SeatView
from sparring.envs.python.random_play import random_move
from sparring.envs.python.seeds import seed_global_generators
from sparring.envs.sample_games import run_on_copy
from sparring.export.move import branches, flat_fields, flat_size, split_fields
from sparring.export.source import MARK
from sparring.players.agent import Agent
from sparring.store.formats import VERSIONS

Move = dict[str, Any]

_GAMES, _STEPS = 4, 100
_NUMBERS = 250_000  # observed in a game; larger observations get fewer steps


def vectors(
    game: Env | PythonGame, agent: Agent, role: Role, metadata: Mapping[str, Any], has_value: bool
) -> str:
    """JSON, with a line for each move."""
    games = []
    for moves in _random_games(game, role):
        memories: dict[int, Any] = {}
        for move in moves:
            if move["seat"] in role.seats:
                move |= _answers(move, agent, role, memories, has_value)
        games.append("[\n" + ",\n".join(map(json.dumps, moves)) + "\n]")
    head = {"about": MARK, "format_version": VERSIONS["vectors"], **metadata}
    head |= {"obs": flat_fields(role), "branches": branches(role.action)}
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in head.items()]
    return "{\n" + ",\n".join([*lines, f'"games": [{", ".join(games)}]']) + "\n}\n"


def _random_games(game: Env | PythonGame, role: Role) -> list[list[Move]]:
    games: list[list[Move]] = []
    steps = min(_STEPS, game.spec.seats + _NUMBERS // max(flat_size(role), 1))

    def play(env: PythonEnv) -> Iterator[None]:
        for seed in range(_GAMES):
            seed_global_generators(seed)
            rng, result = np.random.default_rng(seed), env.reset(seed)
            games.append([])
            for step in range(steps):
                yield
                actions = {}
                for view in result.views:
                    space = game.spec.role_of(seat := int(view.seat)).action
                    actions[seat] = random_move(space, view.legal, rng)
                    move = {
                        "step": step,
                        "seat": seat,
                        "played": _plain_action(space, actions[seat]),
                    }
                    games[-1].append(move | (_position(view, role) if seat in role.seats else {}))
                if (result := env.step(actions)).is_over:
                    break

    try:
        run_on_copy(game, play)
    except SparringError:
        raise
    except Exception as error:
        raise GameError(f"The game failed in random play: {describe_error(error)}") from error
    return games


def _position(view: SeatView, role: Role) -> Move:
    fields = name_fields(view.obs)
    numbers = [np.ravel(fields[field.name]).astype(np.float32) for field in role.given]
    legal = np.ones(role.action.choices) if view.legal is None else np.ravel(view.legal)
    return {"obs": _short(np.concatenate(numbers)), "legal": legal.astype(bool).tolist()}


def _answers(
    move: Move, agent: Agent, role: Role, memories: dict[int, Any], has_value: bool
) -> Move:
    """Advances the memory of the move's seat."""
    seat, answers = move["seat"], Move()
    obs = library_observation(role.given, split_fields(role, np.array([move["obs"]], np.float32)))
    given = obs, [move["legal"]], memories.get(seat)
    if role.action.branches:
        answers["probs"] = _short(agent.probs(*given, seat=seat)[0][0])
    if has_value:
        answers["value"] = _short(agent.value(*given, seat=seat))[0]
    action, memories[seat] = agent.act(*given, greedy=True, seat=seat)
    return answers | {"greedy": _plain_action(role.action, rows_of(action)[0])}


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
