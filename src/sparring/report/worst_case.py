"""A run's measured worst case, and a game that the response wins."""

from collections.abc import Sequence
from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from sparring.core.errors import UsageError
from sparring.core.text import amount
from sparring.evaluation.best_response import describe_response
from sparring.nets.distributions import Action
from sparring.play.live_game import LiveGame
from sparring.players import NetworkPlayer, Player, View
from sparring.players.contract import Memory
from sparring.players.seating import choose_by_seat
from sparring.report.participants import Note
from sparring.report.records import RunRecord
from sparring.report.sample_game import MAX_STEPS, Frame, play_frames
from sparring.rollout.runtime import EnvRuntime
from sparring.rollout.seating import scores
from sparring.runs.worst_case import Finding, read_worst_case

_TRIES = 20  # games on each side


class WorstCase(NamedTuple):
    run: RunRecord
    text: str
    frames: list[Frame]  # empty if the response won none of its tries, or a win would be luck


class _Duel(Player):
    """The response on one side, and the agent in the other seats."""

    players: tuple[Player, Player]
    side: tuple[int, ...] = eqx.field(static=True)

    def start(self, rows: int) -> Memory:
        return tuple(player.start(rows) for player in self.players)

    def choose(self, memory: Memory, view: View, key: PRNGKeyArray) -> tuple[Memory, Action, None]:
        is_agent = ~jnp.isin(view.seat, jnp.array(self.side))
        never = jnp.zeros_like(is_agent)
        return *choose_by_seat(self.players, memory, view, is_agent, never, key)[:2], None


def worst_cases(
    runs: Sequence[RunRecord], runtime: EnvRuntime, max_steps: int, note: Note
) -> list[WorstCase]:
    """Of the runs whose best agent `eval --exploitability` has measured."""
    found = []
    for run in runs:
        if not run.folder.worst_case.exists():
            continue
        try:
            finding, stored = read_worst_case(run.folder)
            kind = run.best.policy_spec.network.kind
            response = (
                stored
                if isinstance(stored, Player)
                else NetworkPlayer.of(*stored.with_network(kind)[:2])
            )
        except UsageError as error:
            note(f"The worst case of {run.label} is left out: {error}")
            continue
        agent = NetworkPlayer.of(*run.best[:2], float(not finding.greedy))
        if not finding.is_of(agent):
            note(f"{run.label} has trained on since its worst case was measured. Measure it again.")
            continue
        longest = min(max_steps, MAX_STEPS)
        frames = _game_won(runtime, response, agent, longest) if finding.is_clear else []
        found.append(WorstCase(run, _text(run, finding), frames))
    return found


def _text(run: RunRecord, finding: Finding) -> str:
    whom = f"{run.best_title} of {run.label}" + ", playing greedily" * finding.greedy
    if finding.response is None:
        return f"The best possible opponent gains {amount(finding.value)} a game against {whom}."
    found = (
        f"An opponent gains about {amount(finding.value)} a game against {whom}, and a better one "
        "may gain more."
    )
    if not finding.is_clear:
        found = f"No clear weakness was found in {whom}, which does not show that there is none."
    return (
        f"{found} {describe_response(finding.response, finding.response_steps or 0)} scored "
        f"{finding.response_score:.2f}."
    )


def _game_won(runtime: EnvRuntime, response: Player, agent: Player, max_steps: int) -> list[Frame]:
    """The response takes the sides in turn, and the game is shown as it sees it."""
    for side in runtime.spec.sides:
        duel, seat = _Duel((response, agent), side), side[0]
        game = LiveGame(runtime, duel, None, 0, max_steps, seat)
        for seed in range(_TRIES):
            game.restart(duel, None, seed)
            frames = play_frames(game, seat)
            if game.ended and scores(runtime.spec, np.asarray(game.returns))[seat] == 1:
                return [frames[0]._replace(caption=f"The response has seat {seat}."), *frames[1:]]
    return []
