"""Exact exploitability, from every information state of a small OpenSpiel game."""

import itertools
import random
from typing import Any, NamedTuple

import jax
import numpy as np

from sparring.core.spaces import EnvSpec, name_fields
from sparring.envs.python.openspiel_adapter import OpenSpielGame
from sparring.players import Player
from sparring.players.agent import choose_rows
from sparring.players.mixture import MixturePlayer
from sparring.players.table import TablePlayer

MAX_HISTORIES = 1_000_000

_MAX_NUMBERS = 2**27  # in all the observations and masks together
_PROBES = 200
_ROWS = 1024  # in every call to the player, so that it compiles once


class NotExactError(Exception):
    """Says why a game has no exact answer."""


class Decision(NamedTuple):
    """One information state."""

    seat: int
    depth: int  # how many decisions the seat has made before
    after: tuple[str, int] | None  # its last information state, and its move there
    obs: np.ndarray
    legal: list[int]


class GameTree:
    def __init__(self, env: OpenSpielGame) -> None:
        import pyspiel

        game_type = env.game.get_type()
        if game_type.chance_mode.name == "SAMPLED_STOCHASTIC":
            raise NotExactError("the game does not list its chance outcomes")
        # OpenSpiel's best response needs a turn-based game. Later movers do not see earlier moves.
        simultaneous = game_type.dynamics.name == "SIMULTANEOUS"
        self._env, self._choices = env, env.game.num_distinct_actions()
        self._game = pyspiel.convert_to_turn_based(env.game) if simultaneous else env.game
        _require_small(self._game)
        if not game_type.provides_information_state_string:
            raise NotExactError("the game does not name its information states")
        self._decisions: dict[str, Decision] = {}
        self._walk(simultaneous)

    def nash_conv(self, player: Player, spec: EnvSpec) -> float:
        """The sum over seats of what a best response gains, with the player in the other seats."""
        import pyspiel

        return max(pyspiel.nash_conv(self._game, self._policy(player, spec)), 0.0)

    def best_response(self, player: Player, spec: EnvSpec) -> TablePlayer:
        """For any one seat, with the player in the others."""
        import pyspiel

        policy = self._policy(player, spec)
        moves: dict[str, int] = {}
        for seat in range(spec.seats):
            response = pyspiel.TabularBestResponse(self._game, seat, policy)
            response.value_from_state(self._game.new_initial_state())
            moves |= response.get_best_response_actions()
        known = [self._decisions[key] for key in moves]
        seats, obs = [each.seat for each in known], np.stack([each.obs for each in known])
        return TablePlayer.of(seats, obs, list(moves.values()))

    def _policy(self, player: Player, spec: EnvSpec) -> dict[str, list[tuple[int, float]]]:
        """A mixture's networks count by their shares, and by how likely each is to get there."""
        parts = player.components if isinstance(player, MixturePlayer) else [(1.0, player)]
        found = [self._probabilities(each, spec) for _, each in parts]
        reach: dict[tuple[str, int] | None, np.ndarray] = {None: np.array([s for s, _ in parts])}
        policy = {}
        for key, decision in self._decisions.items():  # each comes after the one that leads to it
            legal, weights = decision.legal, reach[decision.after]
            probs = np.array([each[key][legal] for each in found], float)
            if parts[0][1].deterministic:
                probs = np.eye(len(legal))[probs.argmax(1)]
            joint = (weights if weights.any() else reach[None])[:, None] * probs
            joint /= joint.sum()
            reach.update(zip(((key, move) for move in legal), joint.T, strict=True))
            policy[key] = list(zip(legal, joint.sum(0).tolist(), strict=True))
        return policy

    def _probabilities(self, player: Player, spec: EnvSpec) -> dict[str, np.ndarray]:
        """Depth by depth, so that each decision gets the memory that the one before it left."""
        decisions, fresh = self._decisions, _row(jax.device_get(player.start(1)), 0)
        role_of = {seat: role for role in spec.roles for seat in role.seats}
        probs: dict[str, np.ndarray] = {}
        memories: dict[str, Any] = {}

        def place(key: str) -> tuple[int, int]:
            return decisions[key].seat, decisions[key].depth

        for (seat, _), group in itertools.groupby(sorted(decisions, key=place), place):
            while keys := list(itertools.islice(group, _ROWS)):
                rows = [decisions[key] for key in keys + keys[:1] * (_ROWS - len(keys))]
                legal = np.zeros((_ROWS, self._choices), bool)
                for mask, row in zip(legal, rows, strict=True):
                    mask[row.legal] = True
                before = [memories[row.after[0]] if row.after else fresh for row in rows]
                memory = jax.tree.map(lambda *leaves: np.stack(leaves), *before)
                obs = name_fields(np.stack([row.obs for row in rows]).astype(np.float32))
                memory, _, found = choose_rows(player, role_of[seat], seat, obs, legal, memory)
                probs.update(zip(keys, found, strict=False))
                memories.update((key, _row(memory, at)) for at, key in enumerate(keys))
        return probs

    def _walk(self, simultaneous: bool) -> None:
        """`turn` is the game that takes turns, and `real` the one whose observations agents know.

        `real` waits for the moves in `held` until every seat has chosen.
        """
        seats = self._game.num_players()
        stack: list[tuple] = [
            (self._game.new_initial_state(), self._env.game.new_initial_state(), {}, {})
        ]
        histories = 0
        while stack:
            turn, real, held, last = stack.pop()
            if (histories := histories + 1) > MAX_HISTORIES:
                raise NotExactError(f"the game has more than {MAX_HISTORIES:,} histories")
            if turn.is_terminal():
                continue
            seat = turn.current_player()
            key = None if seat < 0 else self._record(turn, real, seat, last.get(seat))
            for action in turn.legal_actions():
                child, waiting = turn.child(action), {}
                if not simultaneous:
                    after = child
                elif not real.is_simultaneous_node():
                    after = real.child(action)
                else:
                    after, waiting = real, {**held, seat: action}
                    if all(
                        each in waiting or not real.legal_actions(each) for each in range(seats)
                    ):
                        after = real.clone()
                        after.apply_actions([waiting.get(each, 0) for each in range(seats)])
                        waiting = {}
                stack.append((child, after, waiting, {**last, seat: (key, action)}))

    def _record(self, turn: Any, real: Any, seat: int, after: tuple[str, int] | None) -> str:
        key = turn.information_state_string(seat)
        self._env.state = real
        obs = self._env.observe(seat)
        if (known := self._decisions.get(key)) is None:
            if len(self._decisions) * (obs.size + self._choices) > _MAX_NUMBERS:
                raise NotExactError("the game's observations are too large to hold them all")
            depth = self._decisions[after[0]].depth + 1 if after else 0
            self._decisions[key] = Decision(seat, depth, after, obs, turn.legal_actions())
        elif (known.seat, known.after) != (seat, after):
            raise NotExactError("the game's information states forget earlier moves")
        elif known.obs.tobytes() != obs.tobytes():
            raise NotExactError("the game's observations show more than its information states")
        return key


def has_exact_policy(player: Player) -> bool:
    """Whether an information state is all that it needs to give its probabilities."""
    return player.has_probabilities and not player.bots


def _row(tree: Any, index: int) -> Any:
    return jax.tree.map(lambda leaf: leaf[index], tree)


def _require_small(game: Any) -> None:
    """Knuth's (1975) estimate of a tree's size, from random games: a huge one is not walked."""
    rng, total = random.Random(0), 0
    for _ in range(_PROBES):
        state, width = game.new_initial_state(), 1
        while not state.is_terminal() and width < 10**30:
            actions = state.legal_actions()
            width *= len(actions)
            total += width
            state.apply_action(rng.choice(actions))
        if total > 10 * MAX_HISTORIES * _PROBES:
            raise NotExactError(f"the game has far more than {MAX_HISTORIES:,} histories")
