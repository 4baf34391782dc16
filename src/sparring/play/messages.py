"""What the terminal, the browser and the report say about a game."""

from collections.abc import Sequence

import numpy as np

from sparring.core.text import amount, counted
from sparring.play.live_game import LiveGame
from sparring.rollout.seating import scores

HIDDEN_MOVES = "The agent's moves may be secret, so they appear when the game ends."
NO_HINTS = "In this game, a hint needs a trained agent."
HIDDEN_PICTURE = (
    "The game's own picture may show hidden information, so you see your observation instead. "
    "If the game hides nothing, pass env.perfect_information=true."
)


def observation_text(game: LiveGame, seat: int) -> str:
    """For a game that has no picture. Empty unless `seat` is to move."""
    return "\n".join(_field(*each) for each in game.observation(seat).items())


def winners(game: LiveGame) -> list[int]:
    """The seats that won outright. A game that was cut off has none."""
    if not (game.ended and game.spec.is_scored):
        return []
    return np.flatnonzero(scores(game.spec, game.returns) == 1).tolist()


def winner_text(game: LiveGame, seat: int, colours: Sequence[str] = ()) -> str | None:
    """Who won a finished game. None if it was cut off, or is cooperative."""
    if not (game.ended and game.spec.is_scored):
        return None
    won = winners(game)
    if game.person is not None:
        score = scores(game.spec, game.returns)[seat]
        if score == 1:
            return f"You win with {colours[seat]}" if colours else "You win"
        if score == 0:
            return f"You lose to {colours[won[0]]}" if colours and won else "You lose"
    if not won:
        return "It is a draw"
    if colours:
        return f"The agent wins with {colours[won[0]]}"
    return f"Seats {' and '.join(map(str, won))} win" if won[1:] else f"Seat {won[0]} wins"


def ending_text(game: LiveGame) -> str:
    how = "is over" if game.ended else "was cut off"
    return f"The game {how} after {counted(game.steps, 'step')}"


def result_text(game: LiveGame, seat: int) -> str:
    if game.spec.is_scored and not game.ended:
        return f"{ending_text(game)}, so it has no result."
    outcome = winner_text(game, seat)
    total = amount(float(game.returns[seat]))
    return f"{ending_text(game)}{f'. {outcome}' if outcome else ''}, with a return of {total}."


def _field(name: str, array: np.ndarray) -> str:
    if array.dtype == bool:
        array = array.astype(int)
    if array.ndim == 3:  # a board reads better as one plane a channel
        name, array = f"{name}, by channel", np.moveaxis(array, -1, 0)
    text = np.array2string(array, precision=3, suppress_small=True, threshold=20_000)
    return f"{name}:\n{text}" if "\n" in text else f"{name}: {text}"
