"""PettingZoo's games for a person: boards, the names of moves, and what every seat may see."""

from typing import Any

import numpy as np

from sparring.envs.python.contract import Visibility

_MARKS = np.array([".", "X", "O"])  # empty, the first seat, the second
# These name PettingZoo's own games by their modules.
_PUBLIC_MOVES = ("hanabi.", "rlcard_envs.leduc_holdem", "rlcard_envs.texas_holdem", "rps.")
_SAFE_RENDER = ("rps.", "mpe2.simple_spread.", "mpe2.simple_tag.")
_SHORT_SIGHT = ("num_agent_neighbors", "num_landmark_neighbors", "radius")  # options in MPE


def visibility_of(env: Any) -> Visibility:
    """`render()` takes no seat, so it may draw anyone's secrets unless `metadata` says not."""
    layer = env
    while (inner := vars(layer).get("env", vars(layer).get("aec_env"))) and _is_wrapper(layer):
        layer = inner
    module = _module(layer)  # a user's wrapper has the user's, for it may hide more
    is_short = any(getattr(getattr(layer, "scenario", None), key, None) for key in _SHORT_SIGHT)
    stated = getattr(env, "metadata", {})
    return Visibility(
        stated.get("public_moves", module.startswith(_PUBLIC_MOVES)) is True,
        stated.get("safe_render", module.startswith(_SAFE_RENDER) and not is_short) is True,
    )


def board_text(env: Any, seat: int) -> str | None:
    """None for any other game. A subclass may keep its board elsewhere, so it has none."""
    game = env.unwrapped
    match _module(game):
        case "chess.chess":  # from the viewer's side
            return str(game.board)[:: -1 if seat else 1]
        case "tictactoe.tictactoe":
            cells, moves = np.reshape(game.board.squares, (3, 3)), "Squares count along the rows"
        case "connect_four.connect_four":
            cells, moves = np.reshape(game.board, (6, 7)), "Columns count from the left"
        case "go.go":
            cells = game._go.board
            moves = f"{cells.size} passes. Points count along the rows"
        case _:
            return None
    rows = (" ".join(row) for row in _MARKS[cells])
    return "\n".join([*rows, f"You are {_MARKS[seat + 1]}. {moves}, from 0."])


def move_text(env: Any, seat: int, action: int) -> str | None:
    """Chess's moves as in UCI. The other games' numbers are plain enough."""
    if _module(env.unwrapped) != "chess.chess":
        return None
    from pettingzoo.classic.chess.chess_utils import action_to_move

    return action_to_move(env.unwrapped.board, action, seat).uci()


def end_text(env: Any) -> str | None:
    game = env.unwrapped
    match _module(game):
        case "chess.chess" if outcome := game.board.outcome(claim_draw=True):
            return f"{outcome.termination.name.replace('_', ' ').capitalize()}."
        case "go.go":
            return f"White adds a komi of {game._komi:g}."
    return None


def _is_wrapper(env: Any) -> bool:
    return type(env).__module__.startswith("pettingzoo.utils.")


def _module(game: Any) -> str:
    return type(game).__module__.removeprefix("pettingzoo.classic.")
