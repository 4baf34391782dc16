"""Games as transitions. One runs from a seat's decision to its next, with the rewards between."""

from typing import Any

import jax
import numpy as np

from sparring.agents.records import NOBODY
from sparring.core.errors import UsageError
from sparring.core.spaces import EnvSpec, Role
from sparring.data import Batch
from sparring.evaluation.match_loop import Frame

MAX_BYTES = 2 * 10**9

Columns = dict[str, np.ndarray]


class Recorder:
    """Give it to `Arena.play` as `watch`."""

    def __init__(self, spec: EnvSpec) -> None:
        self._spec, self._episodes, self._bytes = spec, 0, 0
        self._parts: dict[str, list[Columns]] = {role.name: [] for role in spec.roles}

    def __call__(self, frames: list[Frame]) -> None:
        games = jax.tree.map(lambda *leaves: np.stack(leaves, axis=1), *frames)
        for number, role in enumerate(self._spec.roles):
            columns = _transitions(role, number, games)
            columns["episode"] += self._episodes
            self._parts[role.name].append(columns)
            self._bytes += sum(column.nbytes for column in columns.values())
        self._episodes += int(games.playing[:, 0].sum())
        if self._bytes > MAX_BYTES:
            raise UsageError(
                f"The record passed its limit of {MAX_BYTES / 1e9:g} GB after {self._episodes:,} "
                "games. Lower --games."
            )

    def batch(self, role: str) -> Batch:
        """Rows in order of episode, agent and step."""
        return Batch.concatenate([Batch(part) for part in self._parts[role]])


def _transitions(role: Role, number: int, games: Frame) -> Columns:
    """`games` has [envs, time] on every leaf."""
    movers, result = games.movers[number], games.result
    env, time, row = np.nonzero((movers.seat != NOBODY) & games.playing[..., None])
    seat = np.asarray(movers.seat)[env, time, row]
    order = np.lexsort((time, seat, env))
    env, time, row, seat = env[order], time[order], row[order], seat[order]
    same_seat = np.append((env[1:] == env[:-1]) & (seat[1:] == seat[:-1]), False)[: len(env)]
    # The step on which the seat's episode ends: the game's last, or the next that cuts it off.
    cut_off = np.zeros_like(result.alive) if result.cut_off is None else result.cut_off
    last_step = games.playing.sum(1)[:, None, None] - 1
    ends = np.where(cut_off, np.arange(cut_off.shape[1])[:, None], last_step).clip(max=last_step)
    end = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1][env, time, seat]
    continues = same_seat & (np.roll(time, -1) <= end)
    earned = np.pad(np.cumsum(result.reward[..., 0], 1, dtype=float), [(0, 0), (1, 0), (0, 0)])
    until = np.where(continues, np.roll(time, -1), end + 1)
    is_out = result.terminated[env, end] | ~result.alive[env, end, seat]
    terminated = ~continues & is_out & ~cut_off[env, end, seat]
    final = result.movers[number]
    if result.final is not None:
        whole = result.truncated & ~result.terminated
        final = jax.tree.map(
            lambda a, b: np.where(whole.T, a.T, b.T).T, final, result.final[number]
        )
    is_shown = final.seat[env, end] == seat[:, None]

    def following(own: np.ndarray, last: np.ndarray) -> np.ndarray:
        """Each row's next value. A terminal row has none, and repeats its own."""
        values = np.where(
            continues.reshape(-1, *[1] * (own.ndim - 1)), np.roll(own, -1, axis=0), own
        )
        cut = ~continues & ~terminated
        values[cut] = last[env, end, is_shown.argmax(1)][cut]
        return values

    at, action = (env, time, row), games.actions[number]
    seen: dict[str, Any] = {name: (movers.obs[name][at], final.obs[name]) for name in movers.obs}
    if role.action.branches:
        seen["legal"] = (movers.legal[at], final.legal)
    first = np.flatnonzero(~np.roll(same_seat, 1))
    columns = {
        **{name: own for name, (own, _) in seen.items()},
        **{f"next_{name}": following(*pair) for name, pair in seen.items()},
        **({"action": action.discrete[at]} if role.action.branches else {}),
        **({"continuous_action": action.continuous[at]} if role.action.bounds else {}),
        "reward": (earned[env, until, seat] - earned[env, time, seat]).astype(np.float32),
        "terminated": terminated,
        "truncated": ~continues & ~terminated,
        "episode": env.astype(np.int64),
        "agent": seat,
        "step": np.arange(len(env)) - np.repeat(first, np.diff(first, append=len(env))),
    }
    # A seat that was waiting when time ran out has no final observation, so its last decision is
    # dropped, and the one before ends its record.
    unknown = columns["truncated"] & ~is_shown.any(1)
    columns["truncated"] |= np.roll(unknown, -1) & continues
    return {name: column[~unknown] for name, column in columns.items()}
