"""Everything that chooses moves: the `Player` contract, and one module for each kind."""

from sparring.players.bot import BotPlayer
from sparring.players.contract import Player, View
from sparring.players.human import HumanPlayer
from sparring.players.network import NetworkPlayer
from sparring.players.random import RANDOM, RandomPlayer
from sparring.players.search import SearchPlayer

__all__ = [
    "RANDOM",
    "BotPlayer",
    "HumanPlayer",
    "NetworkPlayer",
    "Player",
    "RandomPlayer",
    "SearchPlayer",
    "View",
]
