"""What random games show about a board: which actions belong to its cells, and its symmetries."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparring.core.spaces import EnvSpec, Role, largest_grid, name_fields
from sparring.envs.contract import Env
from sparring.envs.python.contract import PythonEnv, PythonGame, StepResult
from sparring.envs.python.infer_spec import VERY_SLOW_STEP
from sparring.envs.python.random_play import first_reward, random_game
from sparring.envs.python.seeds import own_generator, seed_global_generators
from sparring.envs.sample_games import attempt
from sparring.nets.symmetry import TRANSFORMS, Block, Symmetry, action_blocks, order_under

_GAMES, _MOVES = 4, 300  # at least
_LONGEST_GAME = 1000
_MOST_CELL_ACTIONS = 16
_EVIDENCE = 50  # exceptions that unrelated actions would have met


class BoardFacts(NamedTuple):
    cell_actions: int = 0  # 0 if the actions are not numbered cell by cell
    symmetries: tuple[Symmetry, ...] = ()


class _Position(NamedTuple):
    outcome: np.ndarray  # all that a symmetry leaves alone: mover, rewards and other fields
    board: np.ndarray  # [rows, columns, channels]; empty once the game is over
    legal: np.ndarray


class _Game(NamedTuple):
    moves: list[dict[int, int]]
    positions: list[_Position]


def measure_board(game: Env | PythonGame) -> BoardFacts:
    """Nothing is found in a game that fails, is very slow or does not end."""
    found = [BoardFacts()]

    def work(env: PythonEnv) -> Iterator[None]:
        role, games = game.spec.roles[0], list[_Game]()
        while len(games) < _GAMES or sum(len(each.moves) for each in games) < _MOVES:
            games.append(played := _Game([], []))
            seed_global_generators(seed := len(games) - 1)
            rngs, quickest = [own_generator(seed)] * game.spec.seats, np.inf
            for result, seconds in random_game(env, seed, rngs, played.moves.append):
                played.positions.append(_position(game.spec, result))
                moves, quickest = len(played.moves), min(quickest, seconds)
                if moves > _LONGEST_GAME or (moves > 2 and quickest > VERY_SLOW_STEP):
                    return
                yield
            if not played.moves:
                return
        symmetries = []
        for name in TRANSFORMS:
            for is_same in _replay(env, game.spec, games, name):
                if not is_same:
                    break
                yield
            else:
                symmetries.append(name)
        found.append(BoardFacts(_cell_actions(role, games), tuple(symmetries)))

    if _is_worth_testing(game.spec):
        attempt(game, work)
    return found[-1]


def _is_worth_testing(spec: EnvSpec) -> bool:
    role, space = spec.roles[0], spec.roles[0].action
    is_one_number = len(space.branches) == 1 and not (space.bounds or space.form)
    if len(spec.roles) > 1 or len(spec.grids) != 1 or spec.simultaneous or not is_one_number:
        return False
    return 0 < action_blocks(role)[0].channels <= _MOST_CELL_ACTIONS


def _position(spec: EnvSpec, result: StepResult) -> _Position:
    reward = first_reward(result, spec.seats)
    if result.is_over:
        return _Position(reward, np.zeros(0), np.zeros(0, bool))
    (view,), (field,) = result.views, spec.grids
    fields = {name: np.array(array, float) for name, array in name_fields(view.obs).items()}
    board = fields.pop(field.name).reshape(field.shape)
    legal = np.ones(spec.roles[0].action.choices) if view.legal is None else view.legal
    return _Position(
        np.concatenate([[view.seat], reward, *(fields[name].ravel() for name in sorted(fields))]),
        np.moveaxis(board, 0, -1) if field.channels_first else board,
        np.array(legal, bool).ravel(),
    )


def _replay(env: PythonEnv, spec: EnvSpec, games: list[_Game], name: Symmetry) -> Iterator[bool]:
    """Plays the games again with each move transformed, and says whether each position is too."""
    transform, order = TRANSFORMS[name], order_under(name, action_blocks(spec.roles[0]))
    new_action = np.argsort(order)

    def is_transformed(result: StepResult, then: _Position) -> bool:
        now = _position(spec, result)
        if then.board.size:
            then = then._replace(board=transform(then.board), legal=then.legal[order])
        return all(map(np.array_equal, now, then))

    for seed, game in enumerate(games):
        seed_global_generators(seed)
        yield is_transformed(env.reset(seed), game.positions[0])
        for move, position in zip(game.moves, game.positions[1:], strict=True):
            result = env.step({seat: int(new_action[action]) for seat, action in move.items()})
            yield is_transformed(result, position)


def _cell_actions(role: Role, games: list[_Game]) -> int:
    """Actions belong to cells if some channel, such as "empty", has one value wherever they are
    legal, and often another elsewhere."""
    field, actions = largest_grid(role.observation), action_blocks(role)[0]
    if field is None or actions[:2] != Block.of(field)[:2]:
        return 0
    positions = [each for game in games for each in game.positions[:-1]]
    boards = np.stack([each.board for each in positions])
    legal = np.stack([each.legal[: actions.size] for each in positions])
    playable = boards[legal.reshape(*boards.shape[:3], -1).any(-1)]
    is_fixed = (playable == playable[0]).all(0)
    expected = (boards != playable[0]).mean((0, 1, 2)) * len(playable)
    return actions.channels if (is_fixed & (expected > _EVIDENCE)).any() else 0
