"""`learner.replay_from`: a file of transitions, checked against the game."""

from typing import Any

import jax
import numpy as np

from sparring.agents.weights import Arrays, PolicySpec, nest, to_arrays
from sparring.config.schema import RunConfig
from sparring.core.errors import UsageError
from sparring.core.spaces import ActionSpace, Role
from sparring.data import keys, read_batch
from sparring.learners.replay.transitions import Transition, row_shapes
from sparring.nets.distributions import Action, from_bounds


def read_experience(config: RunConfig, policy_spec: PolicySpec) -> Arrays:
    """By role: the rows, and whether each follows the one before it."""
    parts = {}
    for name, path in config.learner.files_by_role(policy_spec.spec).items():
        role = next(role for role in policy_spec.spec.roles if role.name == name)
        file = _File(path, role, policy_spec.template[name].memory_size)
        rows, follows = file.as_mlagents() if keys.obs(0) in file.batch else file.as_recorded()
        file.check_actions(rows)
        if not len(follows):
            raise file.mismatch("it holds no whole transition")
        if len(follows) > (capacity := dict(config.learner)["capacity"]):
            raise UsageError(
                f"{path} holds {len(follows):,} transitions, and learner.capacity is "
                f"{capacity:,}. Raise it."
            )
        parts[name] = to_arrays((rows, follows))
    return nest(parts)


class _File:
    def __init__(self, path: str, role: Role, memory_size: int) -> None:
        self.batch, self._path, self._role = read_batch(path), path, role
        self._like: Any = row_shapes(role, memory_size)
        self._memory: Any = np.zeros((len(self.batch), memory_size), np.float32)

    def as_recorded(self) -> tuple[Transition, np.ndarray]:
        """The keys of `sparring eval --record`. Masks, and the rows' order, may be left out."""
        like, batch = self._like, self.batch
        action = Action(
            self._field("action", like.action.discrete),
            self._field("continuous_action", like.action.continuous),
        )
        rows = Transition(
            {name: self._field(name, leaf) for name, leaf in like.obs.items()},
            self._mask("legal"),
            self._memory,
            from_bounds(self._role.action, action),
            self._field("reward", like.reward),
            {name: self._field(f"next_{name}", leaf) for name, leaf in like.obs.items()},
            self._mask("next_legal"),
            self._field("terminated", like.terminated),
        )
        follows = _continued(rows)
        if "truncated" in batch:
            follows &= ~np.roll(self._field("truncated", like.terminated), 1)
        for name in filter(batch.__contains__, ("episode", "agent")):
            follows &= (batch[name] == np.roll(batch[name], 1, 0)).reshape(len(batch), -1).all(1)
        return rows, follows

    def as_mlagents(self) -> tuple[Transition, np.ndarray]:
        like, fields = self._like, self._role.observation
        if keys.obs(len(fields)) in self.batch:
            raise self.mismatch(
                f"it has {keys.obs(len(fields))}, an observation that the game lacks"
            )

        def observed(key: Any) -> dict[str, Any]:
            return {
                field.name: self._field(
                    key(index), like.obs[field.name], field.is_grid and not field.channels_first
                )
                for index, field in enumerate(fields)
            }

        legal = self._mask("action_mask")
        rows = Transition(
            observed(keys.obs),
            legal,
            self._memory,
            Action(  # ML-Agents' continuous actions are on [-1, 1] already
                self._field("discrete_action", like.action.discrete),
                self._field("continuous_action", like.action.continuous),
            ),
            self._field("environment_rewards", like.reward),
            observed(keys.next_obs),
            legal,
            self._field("done", like.terminated),
        )
        kept = np.ones(len(legal), bool)
        if "masks" in self.batch:
            kept = self._field("masks", like.terminated)
        follows = _continued(rows) & kept
        # The file has no mask for the next observation, unless the next row starts from it.
        goes_on = np.roll(follows, -1)
        next_legal: Any = np.where(goes_on[:, None], np.roll(legal, -1, 0), True)
        rows = rows._replace(next_legal=next_legal)
        kept = kept & (goes_on | rows.terminated | legal[kept].all())
        return jax.tree.map(lambda leaf: leaf[kept], (rows, follows & np.roll(kept, 1)))

    def check_actions(self, rows: Transition) -> None:
        space: ActionSpace = self._role.action
        chosen, sizes = np.asarray(rows.action.discrete), np.array(space.branches, int)
        if ((chosen < 0) | (chosen >= sizes)).any():
            raise self.mismatch(f"it has actions outside the game's {list(space.branches)} choices")
        places = chosen + np.cumsum(sizes) - sizes
        if not np.take_along_axis(np.asarray(rows.legal), places, 1).all():
            raise self.mismatch("it has an action that its own mask forbids")

    def mismatch(self, cause: str) -> UsageError:
        return UsageError(
            f"learner.replay_from: {self._path} does not fit this game: {cause}. "
            "Record a file from this game with `sparring eval --record`."
        )

    def _mask(self, name: str) -> Any:
        if name in self.batch:
            return self._field(name, self._like.legal)
        return np.ones((len(self.batch), *self._like.legal.shape), bool)

    def _field(self, name: str, like: Any, channels_first: bool = False) -> Any:
        shape = (len(self.batch), *like.shape)
        if name not in self.batch:
            if like.size == 0:
                return np.zeros(shape, like.dtype)
            raise self.mismatch(f"it has no field {name}")
        values = self.batch[name]
        if channels_first and values.ndim == 4:
            values = np.moveaxis(values, 1, -1)
        if _long_axes(values.shape[1:]) != _long_axes(like.shape):
            raise self.mismatch(f"a row of {name} has shape {values.shape[1:]}, not {like.shape}")
        if values.dtype.kind not in "biuf":
            raise self.mismatch(f"{name} holds {values.dtype}, not numbers")
        with np.errstate(all="ignore"):
            converted = values.astype(like.dtype)
        is_exact = like.dtype.kind == "f" or (converted == values).all()
        if not (is_exact and np.isfinite(converted).all()):
            raise self.mismatch(f"{name} has values that are not finite {like.dtype}")
        return converted.reshape(shape)


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size != 1]


def _continued(rows: Transition) -> np.ndarray:
    """Whether each row starts from the observation that the one before it led to."""
    follows = ~np.roll(rows.terminated, 1) & (np.arange(len(rows.terminated)) > 0)
    for name, obs in rows.obs.items():
        follows &= (obs == np.roll(rows.next_obs[name], 1, 0)).all(tuple(range(1, obs.ndim)))
    return follows
