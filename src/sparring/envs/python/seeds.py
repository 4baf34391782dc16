"""The seeds of a Python game's resets, and random streams that stay apart from the game's own."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np

from sparring.envs.python.contract import PythonEnv

_OURS = 0x53504152  # a spawn key that no game's own spawning will reach


def own_generator(*words: int) -> np.random.Generator:
    """Unrelated to `default_rng(seed)` and to its children, whichever seed a game is given."""
    return np.random.default_rng(np.random.SeedSequence(words, spawn_key=(_OURS,)))


@contextlib.contextmanager
def global_generators_seeded() -> Iterator[None]:
    """Many games draw from `random` or `np.random`, whatever their seed. Both are put back."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    seed_global_generators(0)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


def reset_seeds(game: PythonEnv, first: int) -> Iterator[int | None]:
    """A seed for each episode of one copy. Some games repeat only if every reset has one."""
    yield first
    stream = random.Random(f"resets after {first}")
    while True:
        yield None if game.keeps_generator else stream.getrandbits(31)  # some take only an int32
