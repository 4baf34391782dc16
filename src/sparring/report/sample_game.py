"""One game of an agent against itself, as text."""

from typing import NamedTuple

from sparring.core.text import amount
from sparring.play.live_game import CHANCE, LiveGame, Move
from sparring.play.messages import ending_text, observation_text, winner_text
from sparring.report.participants import Participant
from sparring.rollout.runtime import EnvRuntime

MAX_STEPS = 500
_MAX_CHARACTERS = 4000  # a picture


class Frame(NamedTuple):
    picture: str
    caption: str


class SampleGame(NamedTuple):
    agent: Participant
    frames: list[Frame]


def play_sample_game(runtime: EnvRuntime, agent: Participant, max_steps: int) -> SampleGame:
    """Only what a person in seat 0 would be shown."""
    viewer = 0 if runtime.spec.seats > 1 else None
    game = LiveGame(runtime, agent.player, None, 0, min(max_steps, MAX_STEPS), viewer)
    return SampleGame(agent, play_frames(game, 0))


def play_frames(game: LiveGame, seat: int) -> list[Frame]:
    """Play a game to its end, as the seat sees it."""
    frames = [Frame(_picture(game, seat), "The start.")]
    while not game.is_over:
        moves = "; ".join(map(_move_text, game.step())) or "another seat moves"
        frames.append(Frame(_picture(game, seat), f"Step {game.steps}: {moves}."))
    returns = ", ".join(amount(float(each)) for each in game.returns)
    totals = f"{'Returns by seat' if game.spec.seats > 1 else 'Return'}: {returns}"
    closing = ". ".join(filter(None, [ending_text(game), winner_text(game, seat), totals]))
    frames[-1] = frames[-1]._replace(caption=f"{frames[-1].caption} {closing}.")
    return frames


def _move_text(move: Move) -> str:
    return f"chance: {move.name}" if move.seat == CHANCE else f"seat {move.seat} plays {move.name}"


def _picture(game: LiveGame, seat: int) -> str:
    """Without a picture, the seat's observation is shown."""
    picture = game.picture(seat) or observation_text(game, seat) or f"Seat {seat} is not to move."
    return picture[:_MAX_CHARACTERS]
