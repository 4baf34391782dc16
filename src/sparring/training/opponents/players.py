"""How each kind of agent plays in the arena."""

from sparring.agents.weights import Arrays, PolicySpec
from sparring.evaluation.arena import Player
from sparring.runs.agent_names import RANDOM, names_bot, names_level
from sparring.training.opponents.matchmaker import Matchmaker


def untrained(name: str) -> Player:
    """`random`, or a bot."""
    return Player(bot=None if name == RANDOM else name)


def trained(name: str, policy_spec: PolicySpec, weights: Arrays, temperature: float) -> Player:
    """A level always samples its moves, or its own temperature would count for nothing."""
    return Player(policy_spec, weights, 1.0 if names_level(name) else temperature)


def from_league(matchmaker: Matchmaker, policy_spec: PolicySpec, snapshot: int) -> Player:
    """As the members meet it in training: with sampled moves."""
    source = matchmaker.source(snapshot)
    bot = source if source and names_bot(source) else None
    return Player(policy_spec, matchmaker.weights(snapshot), bot=bot)
