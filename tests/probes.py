"""Tiny games whose true values and best play are known."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from sparring.agents.records import NOBODY, Movers
from sparring.core.spaces import ActionSpace, EnvSpec, ObservationField, Role
from sparring.envs.contract import Env, TimeStep


class State(NamedTuple):
    clock: jax.Array  # steps taken
    luck: jax.Array  # uniform on [0, 1), drawn once a game
    note: jax.Array  # a number for the game to remember


class Probe(Env):
    """A game gives `movers` and `play`, and lasts `length` steps unless it overrides `is_over`."""

    length: int
    truncate = False

    def movers(self, state):
        """One `Movers` a role."""
        raise NotImplementedError

    def play(self, state, actions):
        """Each seat's reward, and the next note."""
        raise NotImplementedError

    def alive(self, state):
        return jnp.ones(self.spec.seats, bool)

    def is_over(self, state):
        return state.clock >= self.length

    def reset(self, key):
        state = State(jnp.int32(0), jax.random.uniform(key), jnp.float32(0))
        return state, self._time_step(state, jnp.zeros(self.spec.seats))

    def step(self, state, actions, key):
        reward, note = self.play(state, actions)
        state = State(state.clock + 1, state.luck, jnp.asarray(note, jnp.float32))
        return state, self._time_step(state, reward)

    def _time_step(self, state, reward):
        over = self.is_over(state)
        return TimeStep(
            movers=self.movers(state),
            alive=self.alive(state),
            reward=jnp.asarray(reward, jnp.float32).reshape(self.spec.seats, 1),
            terminated=over & (not self.truncate),
            truncated=over & self.truncate,
        )


def _role(seats, width, choices, name="player"):
    return Role(
        name=name,
        seats=tuple(seats),
        observation=(ObservationField(shape=(width,)),),
        action=ActionSpace(branches=(choices,)),
    )


def _movers(role, seats, obs):
    """Rows for `seats`, with every action legal."""
    seats = jnp.asarray(seats, jnp.int32).reshape(-1)
    obs = jnp.asarray(obs, jnp.float32).reshape(len(seats), -1)
    return Movers(seats, {"obs": obs}, jnp.ones((len(seats), role.action.choices), bool))


def _draw(state, choices):
    """The game's luck as one of `choices` equally likely labels."""
    return (state.luck * choices).astype(jnp.int32)


class RepeatedTurns(Probe):
    """Three seats move in the order 0, 0, 1, 2, 2, 1, and see the step as a one-hot of 7.

    Action `step % 3` pays the mover 1 and each other seat -0.5; the other two pay nothing.
    Best play is 0, 1, 2, 0, 1, 2, and returns 0 to every seat. At discount 1 the mover's values
    are then 0, -1, 1, 1.5, 0.5, 1. Against two uniform players it returns 4/3.
    """

    ORDER = (0, 0, 1, 2, 2, 1)
    length = len(ORDER)
    spec = EnvSpec(roles=(_role(range(3), length + 1, 3),), truncates=False)

    def movers(self, state):
        obs = jax.nn.one_hot(state.clock, self.length + 1)
        return (_movers(self.spec.roles[0], self._seat(state), obs),)

    def play(self, state, actions):
        right = actions[0].discrete[0, 0] == state.clock % 3
        return right * jnp.where(jnp.arange(3) == self._seat(state), 1, -0.5), 0

    def _seat(self, state):
        return jnp.array(self.ORDER)[state.clock % self.length]


class UnequalRoles(Probe):
    """One simultaneous step. Each seat sees a one-hot cue, and should answer with its index.

    Seat 0 ("left") has 2 cues and actions, and seat 1 ("right") has 3. A right answer takes 1
    from the other seat. Best play returns 0 to both. Against a uniform player it returns 2/3
    in seat 0, and 1/2 in seat 1.
    """

    length = 1
    spec = EnvSpec(
        roles=(_role([0], 2, 2, "left"), _role([1], 3, 3, "right")),
        simultaneous=True,
        truncates=False,
    )

    def movers(self, state):
        return tuple(
            _movers(role, role.seats, jax.nn.one_hot(cue, role.action.choices))
            for role, cue in zip(self.spec.roles, self._cues(state), strict=True)
        )

    def play(self, state, actions):
        left, right = (
            jnp.float32(action.discrete[0, 0] == cue)
            for action, cue in zip(actions, self._cues(state), strict=True)
        )
        return jnp.stack([left - right, right - left]), 0

    def _cues(self, state):
        return _draw(state, 6) % 2, _draw(state, 6) // 2


class Sacrifice(Probe):
    """Teams (0, 1) and (2, 3) move simultaneously for three steps.

    Seats 0 and 2 are scouts. A scout that plays 1 on the first step dies, and its later rows
    are NOBODY; no other action matters. On the third step every seat, dead or alive, gets 1 if
    its own scout died, less 1 if the other did. A seat sees [is scout, step as a one-hot of 4,
    own scout is dead, other scout is dead].

    Best play is to die, and returns 0. Against a uniform team it returns 1/2. A learner that
    gives a dead seat no credit for later rewards never prefers it.
    """

    length = 3
    spec = EnvSpec(
        roles=(_role(range(4), 7, 2),), teams=((0, 1), (2, 3)), simultaneous=True, truncates=False
    )

    def alive(self, state):
        return jnp.ones(4, bool).at[::2].set(self._dead_scouts(state) == 0)

    def movers(self, state):
        seats, dead = jnp.arange(4), self._dead_scouts(state).repeat(2)
        step = jnp.tile(jax.nn.one_hot(state.clock, 4), (4, 1))
        obs = jnp.column_stack([seats % 2 == 0, step, dead, dead[::-1]])
        return (_movers(self.spec.roles[0], jnp.where(self.alive(state), seats, NOBODY), obs),)

    def play(self, state, actions):
        choices, dead = actions[0].discrete[:, 0], self._dead_scouts(state).repeat(2)
        note = jnp.where(state.clock == 0, choices[0] + 2 * choices[2], state.note)
        return (state.clock == 2) * (dead - dead[::-1]), note

    def _dead_scouts(self, state):
        return jnp.stack([state.note % 2, state.note // 2])


class MixedActions(Probe):
    """One seat, one step. It sees `obs.cue`, a label 0-2, and `obs.target`, which is 1 or 3.

    Its action is a branch of 3, a branch of 2, and a number in [0, 4]. The first branch pays 1
    for the cue; (cue + 1) % 3 is masked, and costs 100. The second pays 1 for choice 1. The
    number costs (number - target)^2 / 4. Best play is (cue, 1, target), and returns 2.
    """

    length = 1
    spec = EnvSpec(
        roles=(
            Role(
                seats=(0,),
                observation=(
                    ObservationField(name="obs.cue", shape=(), dtype="int32", categories=3),
                    ObservationField(name="obs.target", shape=(1,)),
                ),
                action=ActionSpace(branches=(3, 2), bounds=((0, 4),)),
            ),
        ),
        kind="cooperative",
        truncates=False,
    )

    def movers(self, state):
        cue, target = self._task(state)
        obs = {"obs.cue": cue[None], "obs.target": target[None, None]}
        return (Movers(jnp.zeros(1, jnp.int32), obs, (jnp.arange(5) != (cue + 1) % 3)[None]),)

    def play(self, state, actions):
        cue, target = self._task(state)
        (first, second), (number,) = actions[0].discrete[0], actions[0].continuous[0]
        masked = first == (cue + 1) % 3
        return (first == cue) + second - 100 * masked - (number - target) ** 2 / 4, 0

    def _task(self, state):
        return _draw(state, 6) // 2, jnp.float32(1 + 2 * (_draw(state, 6) % 2))


class ConstantReward(Probe):
    """One seat gets `reward` on each of `length` steps, whichever of its 2 actions it takes.

    If the game terminates, it sees the step t as a one-hot of length + 1, and at discount g
    V(t) = reward * (1 - g^(length - t)) / (1 - g). If it truncates, it always sees [1], and
    V = reward / (1 - g), which only a learner that bootstraps will find.
    """

    def __init__(self, length=4, truncate=False, reward=1.0):
        self.length, self.truncate, self.reward = length, truncate, reward
        role = _role([0], 1 if truncate else length + 1, 2)
        self.spec = EnvSpec(roles=(role,), kind="cooperative", truncates=truncate)

    def movers(self, state):
        obs = 1 if self.truncate else jax.nn.one_hot(state.clock, self.length + 1)
        return (_movers(self.spec.roles[0], 0, obs),)

    def play(self, state, actions):
        return self.reward, 0


class Scripted(Probe):
    """Plays out `rows` of (mover's seat, rewards for all seats), whichever of 2 actions is taken.

    The observation is [step]. The final one, [len(rows)], goes to `final_seat`, which by default
    is the seat after the last mover. A seat's return is the sum of its column.
    """

    def __init__(self, rows, truncate=False, final_seat=None):
        order, rewards = zip(*rows, strict=True)
        seats = len(rewards[0])
        self.length, self.truncate, self.rewards = len(rows), truncate, rewards
        self.order = (*order, (order[-1] + 1) % seats if final_seat is None else final_seat)
        kind = "competitive" if seats > 1 else "cooperative"
        self.spec = EnvSpec(roles=(_role(range(seats), 1, 2),), kind=kind, truncates=truncate)

    def movers(self, state):
        return (_movers(self.spec.roles[0], jnp.array(self.order)[state.clock], state.clock),)

    def play(self, state, actions):
        return jnp.array(self.rewards, jnp.float32)[state.clock], 0


class QuickWinSlowLoss(Probe):
    """Two seats alternate. By a coin toss, seat 0 wins after 1 step or loses after `length`.

    Its 2 actions do nothing, so each seat scores 1/2. Counting the games that finish first
    gives seat 0 more: look at the score by seat, since swapping seats hides the bias.
    """

    spec = EnvSpec(roles=(_role(range(2), 1, 2),), truncates=False)

    def __init__(self, length=100):
        self.length = length

    def is_over(self, state):
        return state.clock >= jnp.where(state.luck < 0.5, 1, self.length)

    def movers(self, state):
        return (_movers(self.spec.roles[0], state.clock % 2, 1),)

    def play(self, state, actions):
        ends = self.is_over(state._replace(clock=state.clock + 1))
        return ends * jnp.where(state.luck < 0.5, 1, -1) * jnp.array([1, -1]), 0


class TurnsNaN(ConstantReward):
    """`ConstantReward`, but a game pays NaN once `after` of its steps have passed.

    Given `action`, only that action does. A game's `length` can exceed a round's, so that a run
    writes good checkpoints before it fails. It always sees [1].
    """

    def __init__(self, after=0, action=None, length=None):
        super().__init__(length=after + 4 if length is None else length, truncate=True)
        self.after, self.action = after, action

    def play(self, state, actions):
        chosen = self.action is None or actions[0].discrete[0, 0] == self.action
        return jnp.where((state.clock >= self.after) & chosen, jnp.nan, self.reward), 0
