"""Stand-ins for play, to try or to time a learner without its environment."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparring.core.errors import UsageError
from sparring.core.spaces import name_fields
from sparring.data.batch import Batch, Fields
from sparring.data.checks import Seed, check_int, generator


def _draw(name: str, space: Any, rows: int, rng: np.random.Generator) -> Batch:
    import gymnasium

    if not isinstance(space, gymnasium.Space):
        raise UsageError(f"The space of {name!r} must be Gymnasium's, not {type(space).__name__}.")
    batched = gymnasium.vector.utils.batch_space(space, rows)
    if isinstance(batched, gymnasium.spaces.Tuple) and not isinstance(space, type(batched)):
        raise UsageError(f"The space of {name!r}, {space}, has no fixed shape. Use one that has.")
    batched.seed(int(rng.integers(2**31)))
    return Batch(name_fields(batched.sample(), name))


def _legal(space: Any, action: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random masks, with the branches side by side, that allow the actions taken."""
    branches = np.ravel(space.nvec if hasattr(space, "nvec") else space.n)
    chosen = (action - space.start).reshape(len(action), -1) + (branches.cumsum() - branches)
    legal = rng.random((len(action), branches.sum())) < 0.5
    np.put_along_axis(legal, chosen.astype(np.intp), True, axis=1)
    return legal


def fake_batch(
    observation_space: Any,
    action_space: Any,
    rows: int,
    *,
    memory: int = 0,
    episode_length: int = 20,
    seed: Seed = None,
) -> Batch:
    """Make random, valid transitions of one agent from Gymnasium spaces.

    If `memory` is above 0, the batch also has a `memory` field of that width.
    """
    from gymnasium.spaces import Discrete, MultiDiscrete

    rows, memory, rng = (
        check_int("rows", rows),
        check_int("memory", memory, least=0),
        generator(seed),
    )
    episode_length = check_int("episode_length", episode_length)
    episode, step = np.divmod(np.arange(rows), episode_length)
    now = np.arange(rows) + episode  # each episode has one more state than it has steps
    states = _draw("obs", observation_space, now[-1] + 2, rng)
    actions = _draw("action", action_space, len(states), rng)
    if isinstance(action_space, Discrete | MultiDiscrete):
        states["legal"] = _legal(action_space, actions["action"], rng)
    fields = {
        **dict(states[now].items()),
        **dict(actions[now].items()),
        "reward": rng.standard_normal(rows, np.float32),
        **{f"next_{name}": array for name, array in states[now + 1].items()},
        "terminated": step == episode_length - 1,
        "truncated": np.zeros(rows, bool),
        "episode": episode,
        "agent": np.zeros(rows, np.int64),
        "step": step,
    }
    if memory:
        fields["memory"] = rng.standard_normal((rows, memory), np.float32)
        fields["memory"][step == 0] = 0
    return Batch(fields)


class FixedReplay:
    """A stand-in for a replay buffer that always returns one batch, to time a learner alone."""

    def __init__(self, batch: Fields) -> None:
        self._batch = Batch(batch)

    def __len__(self) -> int:
        return len(self._batch)

    def add(self, rows: Fields) -> None:
        """Do nothing."""

    def sample(self, count: int = 0, beta: float = 0.4, *, length: int | None = None) -> Batch:
        """Return the batch, without copying it. The arguments are ignored."""
        return self._batch

    def update_priorities(self, index: ArrayLike, errors: ArrayLike) -> None:
        """Do nothing."""
