"""The seeds of a Python game's resets, and random streams that stay apart from the game's own."""

import random
from collections.abc import Iterator

import numpy as np

from sparring.envs.python.contract import PythonEnv

_OURS = 0x53504152  # a spawn key that no game's own spawning will reach


def own_generator(*words: int) -> np.random.Generator:
    """Unrelated to `default_rng(seed)` and to its children, whichever seed a game is given."""
    return np.random.default_rng(np.random.SeedSequence(words, spawn_key=(_OURS,)))


def reset_seeds(game: PythonEnv, first: int) -> Iterator[int | None]:
    """One for each game that a copy plays. Not every game is repeatable without its own."""
    yield first
    stream = random.Random(f"resets after {first}")
    while True:
        yield None if game.keeps_generator else stream.getrandbits(31)  # some take only an int32
