"""One game of an agent against itself, as text."""

from typing import NamedTuple

from sparring.core.text import amount
from sparring.play.live_game import CHANCE, LiveGame, Move
from sparring.play.narration import ending, observation_text, verdict
from sparring.report.participants import Participant
from sparring.rollout.runtime import EnvRuntime

_MOST_STEPS = 500
_MOST_CHARACTERS = 4000  # a picture


class Scene(NamedTuple):
    picture: str
    caption: str


class SampleGame(NamedTuple):
    agent: Participant
    scenes: list[Scene]


def play_sample_game(runtime: EnvRuntime, agent: Participant, max_steps: int) -> SampleGame:
    """Only what a person in seat 0 would be shown."""
    viewer = 0 if runtime.spec.seats > 1 else None
    game = LiveGame(runtime, agent.player, None, 0, min(max_steps, _MOST_STEPS), viewer)
    scenes = [Scene(_picture(game), "The start.")]
    while not game.is_over:
        moves = "; ".join(map(_told, game.step())) or "another seat moves"
        scenes.append(Scene(_picture(game), f"Step {game.steps}: {moves}."))
    returns = ", ".join(amount(float(each)) for each in game.returns)
    totals = f"{'Returns by seat' if game.spec.seats > 1 else 'Return'}: {returns}"
    closing = ". ".join(filter(None, [ending(game), verdict(game, 0), totals]))
    scenes[-1] = scenes[-1]._replace(caption=f"{scenes[-1].caption} {closing}.")
    return SampleGame(agent, scenes)


def _told(move: Move) -> str:
    return f"chance: {move.name}" if move.seat == CHANCE else f"seat {move.seat} plays {move.name}"


def _picture(game: LiveGame) -> str:
    """A game that seat 0 has no picture of is shown by what that seat observes."""
    picture = game.picture(0) or observation_text(game, 0) or "Seat 0 is not to move."
    return picture[:_MOST_CHARACTERS]
