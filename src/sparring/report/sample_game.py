"""One game of an agent against itself, as text."""

from typing import NamedTuple

from sparring.core.text import amount
from sparring.play.live_game import CHANCE, LiveGame, Move
from sparring.play.messages import ending_text, observation_text, winner_text
from sparring.report.participants import Participant
from sparring.rollout.runtime import EnvRuntime

_MAX_STEPS = 500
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
    game = LiveGame(runtime, agent.player, None, 0, min(max_steps, _MAX_STEPS), viewer)
    frames = [Frame(_picture(game), "The start.")]
    while not game.is_over:
        moves = "; ".join(map(_move_text, game.step())) or "another seat moves"
        frames.append(Frame(_picture(game), f"Step {game.steps}: {moves}."))
    returns = ", ".join(amount(float(each)) for each in game.returns)
    totals = f"{'Returns by seat' if game.spec.seats > 1 else 'Return'}: {returns}"
    closing = ". ".join(filter(None, [ending_text(game), winner_text(game, 0), totals]))
    frames[-1] = frames[-1]._replace(caption=f"{frames[-1].caption} {closing}.")
    return SampleGame(agent, frames)


def _move_text(move: Move) -> str:
    return f"chance: {move.name}" if move.seat == CHANCE else f"seat {move.seat} plays {move.name}"


def _picture(game: LiveGame) -> str:
    """Without a picture, seat 0's observation is shown."""
    picture = game.picture(0) or observation_text(game, 0) or "Seat 0 is not to move."
    return picture[:_MAX_CHARACTERS]
