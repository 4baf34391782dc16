"""A league's snapshots as players."""

from sparring.agents.weights import PolicySpec
from sparring.players import BotPlayer, NetworkPlayer, Player
from sparring.runs.agent_names import names_bot
from sparring.training.opponents.matchmaker import Matchmaker


def from_league(matchmaker: Matchmaker, policy_spec: PolicySpec, snapshot: int) -> Player:
    """As the members meet it in training: with sampled moves."""
    source = matchmaker.source(snapshot)
    if source and names_bot(source):
        return BotPlayer(source)
    return NetworkPlayer.of(policy_spec, matchmaker.weights(snapshot))
