"""The search trees of a batch of games, in one set of NumPy arrays.

Values count from the root, with the rewards on the way, so that one vector of them holds for a
whole path. An edge is numbered `node * slots + slot`.
"""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from sparring.core.spaces import EnvSpec
from sparring.search.chance import Outcomes
from sparring.search.contract import (
    Analysis,
    Evaluator,
    Nodes,
    Positions,
    Simulator,
    most_actions,
    seat_and_legal,
)

_NONE = 0  # in place of a node
_MOST_SLOTS = 384  # of more legal moves than this, a node keeps the likeliest
_TINY = 1e-4  # the weight, in visits, of the value that a move has before its first visit


class _Paths(NamedTuple):
    """Descents from the roots, one for each simulation."""

    simulation: Int[np.ndarray, " steps"]
    edge: Int[np.ndarray, " steps"]
    last_edge: Int[np.ndarray, " simulations"]
    leaf: Int[np.ndarray, " simulations"]  # a proven node, or `_NONE` if the game must be stepped


def node_bytes(spec: EnvSpec) -> int:
    return 20 * min(most_actions(spec), _MOST_SLOTS) + 12 * spec.seats + 48


class Tree:
    def __init__(
        self,
        simulator: Simulator,
        evaluator: Evaluator,
        games: Int[np.ndarray, " games"],
        simulations: int,
        rng: np.random.Generator,
    ) -> None:
        spec, survey = simulator.spec, simulator.survey
        self._simulator, self._evaluator, self._rng = simulator, evaluator, rng
        self._actions = most_actions(spec)
        self._slots = slots = min(self._actions, _MOST_SLOTS)
        nodes, seats = 1 + len(games) * (1 + simulations), spec.seats
        # By edge. Totals are the mover's, and -inf where a move is illegal or needs no more visits.
        self._action, self._child = np.zeros((2, nodes, slots), np.int32)
        self._prior, self._visits, self._total = np.zeros((3, nodes, slots), np.float32)
        # By node.
        self._game, self._seat, self._moves, self._edge_in = np.zeros((4, nodes), np.intp)
        self._is_open, self._is_proven, self._by_chance = np.zeros((3, nodes), bool)
        self._node_visits, self._first_play, self._exploration = np.zeros((3, nodes), np.float32)
        self._paid, self._estimate, self._node_total = np.zeros((3, nodes, seats), np.float32)
        # By game: the least and the most of its values.
        self._low = np.full((len(games), seats), np.inf, np.float32)
        self._high = -self._low
        self._outcomes: dict[int, Outcomes] = {}  # by edge, where chance follows the move
        # One win is as good as another only if all pay the same, and nothing else pays.
        self._wins_are_equal = survey.pays_at_end and not spec.ranks_by_return
        self._are_opponents = np.ones((seats, seats), bool)
        for side in spec.sides:
            self._are_opponents[np.ix_(side, side)] = False

        self._roots = roots = np.arange(1, 1 + len(games))
        self._size, self._game[roots] = 1 + len(games), roots - 1
        expected = np.full((len(games), seats), (survey.total or 0) / seats, np.float32)
        self._add(roots, simulator.load(games, roots, nodes), expected)
        self._refresh(roots)

    @property
    def simulations(self) -> Int[np.ndarray, " games"]:
        return self._node_visits[self._roots].astype(int) - 1

    @property
    def is_proven(self) -> Any:
        return self._is_proven[self._roots]

    def try_every_move(self, at_most: int) -> None:
        """One simulation for each move of a root, if it has no more than that many."""
        roots = self._roots[self._moves[self._roots] <= at_most]
        rows, slots = np.nonzero(self._total[roots] > -np.inf)
        edge = roots[rows] * self._slots + slots
        self._visit(roots[rows], edge)
        self._finish(_Paths(np.arange(len(edge)), edge, edge, np.full(len(edge), _NONE)))

    def simulate(self, counts: Int[np.ndarray, " games"]) -> None:
        """Up to this many simulations in each game, whose leaves are evaluated together."""
        self._finish(self._descend(counts))

    def analysis(self) -> Analysis:
        """The most visited of the moves without a proof, unless a proven one is worth more."""
        roots, rows = self._roots, np.arange(len(self._roots))
        visits, total = self._visits[roots], self._total[roots]
        mean, is_unproven = total / np.maximum(visits, 1), total > -np.inf
        favourite = np.lexsort((self._prior[roots], mean, visits, is_unproven))[:, -1]
        exact = self._exact_values(roots)
        proven = np.lexsort((visits, exact))[:, -1]  # of equal losses, the hardest to prove
        values = self._estimate[self._child[roots, proven]]
        is_loss = (self._lead(values, self._seat[roots]) < 0) & is_unproven.any(1)
        takes_proven = self.is_proven | (~is_loss & (exact.max(1) > mean[rows, favourite]))
        slot = np.where(takes_proven, proven, favourite)
        weights = visits * (is_unproven & ~takes_proven[:, None])
        weights[rows, slot] = np.maximum(weights[rows, slot], 1)
        shares = np.zeros((len(roots), self._actions), np.float32)
        np.put_along_axis(shares, self._action[roots], weights / weights.sum(1)[:, None], 1)
        values = np.array([self._value_after(edge) for edge in roots * self._slots + slot])
        return Analysis(self._action[roots, slot], values, shares, self.is_proven, self.simulations)

    def _descend(self, counts: Int[np.ndarray, " games"]) -> _Paths:
        """A game's simulations start a level apart, so each sees the virtual visits before it."""
        waves = [self._roots[counts > wave] for wave in range(counts.max())]
        node = simulation = np.zeros(0, np.intp)
        steps, started = [], 0
        while waves or len(node):
            if waves:
                node = np.concatenate([node, roots := waves.pop(0)])
                simulation = np.concatenate([simulation, np.arange(started, started + len(roots))])
                started += len(roots)
            edge = node * self._slots + self._scores(node).argmax(1)
            self._visit(node, edge)
            child = self._child.take(edge)
            for at in np.flatnonzero(self._by_chance[child]) if self._outcomes else ():
                outcomes, visits = self._outcomes[edge[at]], self._visits.item(edge[at])
                child[at] = outcomes.draw(visits, self._is_proven, self._rng) or _NONE
            steps.append((simulation, edge, child))
            goes_on = self._is_open.take(child)
            node, simulation = child[goes_on].astype(np.intp), simulation[goes_on]
        simulation, edge, child = map(np.concatenate, zip(*steps, strict=True))
        last = np.flatnonzero(~self._is_open[child])
        last = last[simulation[last].argsort()]
        return _Paths(simulation, edge, edge[last], child[last])

    def _scores(self, nodes: Nodes) -> Float[np.ndarray, "rows slots"]:
        visits = self._visits.take(nodes, 0)
        total = self._total.take(nodes, 0) + _TINY * self._first_play.take(nodes)[:, None]
        bonus = self._prior.take(nodes, 0) * self._exploration.take(nodes)[:, None]
        return total / (visits + _TINY) + bonus * self._evaluator.uncertainty(visits)

    def _visit(self, nodes: Nodes, edges: Any) -> None:
        """Until its result is in, a visit counts with the value of an untried move."""
        self._visits.ravel()[edges] += 1
        self._total.ravel()[edges] += self._first_play.take(nodes)

    def _finish(self, paths: _Paths) -> None:
        """Expand the leaves and back up their values. Of several at one new leaf, one counts."""
        leaf, (waiting,) = paths.leaf.astype(np.intp), np.nonzero(paths.leaf == _NONE)
        _, first = np.unique(paths.last_edge[waiting], return_index=True)
        if len(first):
            leaf[waiting[first]] = self._expand(paths.last_edge[waiting[first]])
        nodes, leaves = paths.edge // self._slots, leaf[paths.simulation]
        counts = (leaves != _NONE).astype(np.float32)
        values = self._mean(leaves)  # 0 for `_NONE`
        own = values[np.arange(len(nodes)), self._seat[nodes]]
        np.add.at(self._visits.ravel(), paths.edge, counts - 1)
        np.add.at(self._total.ravel(), paths.edge, own - self._first_play[nodes])
        np.add.at(self._node_visits, nodes, counts)
        for seat, column in enumerate(values.T):
            np.add.at(self._node_total[:, seat], nodes, column)
        self._prove(leaf[self._is_proven[leaf]])
        self._refresh(np.concatenate([nodes, leaf[leaf != _NONE]]))

    def _expand(self, edges: Any) -> Nodes:
        """The node that each edge leads to. After chance, that may be one that was seen before."""
        parents, nodes = edges // self._slots, np.arange(self._size, self._size + len(edges))
        self._size += len(edges)
        positions = self._simulator.step(parents, self._action.take(edges), nodes, self._rng)
        reached = nodes.copy()
        by_chance = positions.by_chance | (self._child.take(edges) != _NONE)
        for row in np.flatnonzero(by_chance):
            outcomes = self._outcomes.setdefault(edges[row], Outcomes())
            reached[row] = outcomes.add(positions, int(row), nodes[row])
        self._child.put(edges, reached)
        self._game[nodes], self._edge_in[nodes] = self._game[parents], edges
        self._by_chance[nodes] = by_chance
        self._paid[nodes] = self._paid[parents] + positions.reward
        if not (is_new := reached == nodes).all():
            nodes, parents, positions = nodes[is_new], parents[is_new], positions.take(is_new)
        self._add(nodes, positions, self._estimate[parents])
        return reached

    def _add(self, nodes: Nodes, positions: Positions, expected: Any) -> None:
        seat, legal = seat_and_legal(positions.movers)
        is_open = ~positions.is_over & (seat >= 0) & legal.any(1)
        estimate = self._paid[nodes]
        self._is_open[nodes], self._is_proven[nodes] = is_open, ~is_open
        self._total[nodes[~is_open]] = -np.inf
        if is_open.any():
            opened, legal = nodes[is_open], legal[is_open]
            rest = (expected - estimate)[is_open]
            priors, values = self._evaluator(opened, positions.take(is_open), rest)
            estimate[is_open] += values
            self._seat[opened], self._moves[opened] = seat[is_open], legal.sum(1)
            # Legal moves first, so that the first slot is legal even if all moves lose.
            order = np.where(legal, -priors, 1) if self._actions > self._slots else ~legal
            actions = order.argsort(1, kind="stable")[:, : self._slots]
            rows = np.arange(len(opened))[:, None]
            self._action[opened], self._prior[opened] = actions, priors[rows, actions]
            self._total[opened] = np.where(legal[rows, actions], 0, -np.inf)
        self._estimate[nodes] = self._node_total[nodes] = estimate
        self._node_visits[nodes] = 1
        for seat, column in enumerate(estimate.T):
            np.minimum.at(self._low[:, seat], self._game[nodes], column)
            np.maximum.at(self._high[:, seat], self._game[nodes], column)

    def _refresh(self, nodes: Nodes) -> None:
        """Recompute the terms of `_scores` that all moves of a node share."""
        spans = (self._high - self._low).max(1)
        scale, visits = np.where(spans > 0, spans, 1)[self._game[nodes]], self._node_visits[nodes]
        mean = self._node_total[nodes, self._seat[nodes]] / visits
        self._first_play[nodes] = mean - scale * self._evaluator.first_play_reduction
        self._exploration[nodes] = scale * self._evaluator.exploration(visits)

    def _prove(self, nodes: Nodes) -> None:
        """Pass exact values up from these proven nodes, as far as no chance lies between."""
        while len(nodes := nodes[~self._by_chance[nodes] & (nodes > len(self._roots))]):
            edges = self._edge_in[nodes]
            parents = edges // self._slots
            values, seats = self._estimate[nodes], self._seat[parents]
            total = values[np.arange(len(nodes)), seats] * self._visits.take(edges)
            # Below a root, a proven move is still chosen, so that its node's mean stays right.
            is_closed = (self._lead(values, seats) < 0) | (parents <= len(self._roots))
            self._total.put(edges, np.where(is_closed, -np.inf, total))
            self._prior.put(edges, 0)
            parents = np.unique(parents[~self._is_proven[parents]])
            exact = self._exact_values(parents)
            best = self._estimate[self._child[parents, exact.argmax(1)]]
            is_solved = (exact > -np.inf).sum(1) == self._moves[parents]
            is_solved |= self._lead(best, self._seat[parents]) > 0
            nodes, best = parents[is_solved], best[is_solved]
            self._is_proven[nodes], self._is_open[nodes], self._estimate[nodes] = True, False, best
            self._node_total[nodes] = best * self._node_visits[nodes, None]

    def _lead(self, values: Any, seats: Any) -> Any:
        """Above 0 where nothing can be better for the seat, and below where nothing is worse."""
        if not self._wins_are_equal:
            return np.zeros(len(seats))
        rival = np.where(self._are_opponents[seats], values, -np.inf).max(1)
        return values[np.arange(len(seats)), seats] - rival

    def _exact_values(self, nodes: Nodes) -> Float[np.ndarray, "rows slots"]:
        """The mover's, after each move. -inf where there is no proof."""
        children = self._child[nodes]
        is_exact = self._is_proven[children] & ~self._by_chance[children]
        return np.where(is_exact, self._estimate[children, self._seat[nodes, None]], -np.inf)

    def _mean(self, nodes: Any) -> Float[np.ndarray, "rows seats"]:
        return self._node_total[nodes] / np.maximum(self._node_visits[nodes, None], 1)

    def _value_after(self, edge: int) -> Float[np.ndarray, " seats"]:
        if edge in self._outcomes:
            return self._mean(self._outcomes[edge].samples).mean(0)
        return self._mean([self._child.item(edge) or edge // self._slots])[0]
