"""Posthumous credit assignment (Cohen et al. 2021): PPO with a critic that sees the whole team.

The return y is the team's, and runs for as long as the game does. The value V attends over the
living teammates' observations. A seat's baseline Q sees their actions too, but not its own.
Both are fitted to y, and the seat's advantage is y - Q.
"""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sparring.agents.normaliser import Moments
from sparring.agents.policy import Features
from sparring.agents.records import NOBODY, Decisions, Movers, Trajectory
from sparring.agents.rows import merge_axes, split_axis
from sparring.core.spaces import ActionSpace
from sparring.learners.config import POCAConfig
from sparring.learners.contract import Setup
from sparring.learners.critics import AdvantageEstimates
from sparring.learners.ppo import PPO
from sparring.learners.returns import Values, advantages
from sparring.nets.attention import Members, TeamAttention
from sparring.nets.distributions import Action
from sparring.nets.layers import Dense

Estimates = Float[Array, "groups movers signals"]
Teams = Int[Array, "groups movers"]  # NOBODY for padding, which includes dead members


def _teammates(team: Teams) -> Bool[Array, "groups movers movers"]:
    same = (team[:, :, None] == team[:, None]) & (team != NOBODY)[:, None]
    return same & ~jnp.eye(team.shape[1], dtype=bool)


class TeamHead(eqx.Module):
    value: TeamAttention
    baseline: TeamAttention
    deed: Dense  # embeds a member's features and action; checkpoints store this name
    space: ActionSpace = eqx.field(static=True)

    def __init__(self, width: int, signals: int, space: ActionSpace, key: PRNGKeyArray) -> None:
        value_key, baseline_key, action_key = jax.random.split(key, 3)
        self.value = TeamAttention(width, signals, value_key)
        self.baseline = TeamAttention(width, signals, baseline_key)
        self.deed = Dense(width + space.choices + len(space.bounds), width, action_key)
        self.space = space

    def values(self, features: Members, team: Teams) -> Estimates:
        """The same for all the members of a team: the mean of their views."""
        mates = _teammates(team)
        views = self.value(features, features, mates)
        total = views + (mates[..., None] * views[:, None]).sum(2)
        return total / (1 + mates.sum(-1, keepdims=True))

    def baselines(self, features: Members, team: Teams, action: Action) -> Estimates:
        choices = [
            jax.nn.one_hot(action.discrete[..., index], size)
            for index, size in enumerate(self.space.branches)
        ]
        both = jnp.concatenate([features, *choices, jnp.tanh(action.continuous)], -1)
        action_features = split_axis(jax.nn.relu(self.deed(merge_axes(both))), team.shape)
        return self.baseline(features, action_features, _teammates(team))


class TeamCredit(NamedTuple):
    team_of_seat: tuple[int, ...]
    movers: int
    space: ActionSpace
    needs_whole_steps: bool = True

    def head(self, width: int, signals: int, key: PRNGKeyArray) -> TeamHead:
        return TeamHead(width, signals, self.space, key)

    def extras(self, head: TeamHead, returns: Moments, features: Features) -> Features:
        """Features, not values: the head needs the teams, which only the update knows."""
        return features

    def values(self, head: TeamHead, returns: Moments, extras: Array, seat: Array) -> Array:
        values = head.values(*merge_axes((extras, self._team(seat)), seat.ndim - 1))
        return split_axis(values, seat.shape[:-1]) * returns.deviation + returns.mean

    def assign(
        self,
        head: TeamHead,
        returns: Moments,
        trajectory: Trajectory,
        final_values: Values | None,
        discount: Array,
        gae_lambda: Array,
    ) -> AdvantageEstimates:
        played = trajectory.decisions
        seat = played.movers.seat
        values = self.values(head, returns, played.extras, seat)
        gain, known = advantages(
            self.by_team(trajectory), values, final_values, discount, gae_lambda
        )
        baselines = head.baselines(*merge_axes((played.extras, self._team(seat), played.action)))
        baselines = split_axis(baselines, seat.shape[:2]) * returns.deviation + returns.mean
        return AdvantageEstimates(values + gain - baselines, values + gain, known)

    def estimates(self, head: TeamHead, features: Features, played: Decisions) -> Array:
        rows = (features, self._team(played.movers.seat), played.action)
        members, team, action = split_axis(rows, (len(features) // self.movers, self.movers))
        both = head.values(members, team), head.baselines(members, team, action)
        return jnp.stack(merge_axes(both))

    def by_team(self, trajectory: Trajectory) -> Trajectory:
        """The game as if each team were one seat, which gets the mean of its members' rewards."""

        def as_teams(movers: Movers) -> Movers:
            return movers._replace(seat=self._team(movers.seat))

        members = np.arange(max(self.team_of_seat) + 1)[:, None] == self.team_of_seat
        shares = (members / members.sum(1, keepdims=True))[..., None]
        return trajectory._replace(
            decisions=trajectory.decisions._replace(movers=as_teams(trajectory.decisions.movers)),
            reward=(trajectory.reward[:, :, None] * shares).sum(3),
            alive=(trajectory.alive[:, :, None] & members).any(3),
            final=trajectory.final and as_teams(trajectory.final),
            cut_off=trajectory.teams_cut_off(members),
        )

    def _team(self, seat: Array) -> Array:
        return jnp.where(seat == NOBODY, NOBODY, jnp.array(self.team_of_seat)[seat])


class POCA(PPO):
    Config = POCAConfig

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        teams = POCAConfig.credit_teams(setup.spec)
        self._credit = TeamCredit(teams, setup.spec.movers(setup.role), setup.role.action)
