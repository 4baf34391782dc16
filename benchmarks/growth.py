"""After an ace is added to examples/bluff.py: `--init-from` beside a fresh start, at equal steps.

The figure is exact exploitability in chips a game, so lower is better.
Usage: python -m benchmarks.growth [STEPS ...]
"""

import copy
import itertools
import sys
from collections import Counter, defaultdict

import numpy as np

import sparring
from benchmarks.common import OUT, SEEDS, report
from examples.bluff import Bluff

OLD_STEPS = 200_000
UNLEARNING = {"learner.lr": 0.03, "learner.uniform_pull": 0.06}


class HighAce(Bluff):
    """The king is no longer the best card, so much of what an old agent knows is wrong."""

    ranks = (10, 11, 12, 13, 14)


def exploitability(agent, rules):
    """What a best response wins, averaged over both seats."""
    known = {}

    def probs(game):
        obs = game.observe(game.to_move())
        if (key := repr(obs)) not in known:
            legal = np.isin(range(len(game.actions)), game.legal())
            known[key] = agent.probs({name: [row] for name, row in obs.items()}, [legal])[0][0]
        return known[key]

    def best(games, seat):
        """`games` are those that `seat` has been unable to tell apart, with their chances."""
        first, groups = games[0][0], defaultdict(list)
        if first.result() is not None:
            return sum(chance * game.result()[seat] for game, chance in games)
        if first.to_move() != seat:
            for game, chance in games:
                for action in set(game.legal()):
                    following = played(game, action), chance * probs(game)[action]
                    groups[game.describe_action(action, seat)].append(following)
            return sum(best(group, seat) for group in groups.values())
        for game, chance in games:
            groups[repr(game.observe(seat))].append((game, chance))
        return sum(
            max(
                best([(played(game, action), chance) for game, chance in group], seat)
                for action in set(group[0][0].legal())
            )
            for group in groups.values()
        )

    return np.mean([best(list(deals(rules)), seat) for seat in (0, 1)])


def deals(rules):
    orders = itertools.permutations(2 * list(range(len(rules.cards))), 4)
    hands = Counter((*sorted(order[:2]), *sorted(order[2:])) for order in orders)
    for cards, count in hands.items():
        game = copy.copy(rules)
        game.hands, game.laid, game.bids = [list(cards[:2]), list(cards[2:])], [], []
        yield game, count / hands.total()


def played(game, action):
    game = copy.copy(game)
    game.hands, game.laid, game.bids = [*map(list, game.hands)], game.laid[:], game.bids[:]
    game.step(action)
    return game


def train(name, game, ace, more=(), **options):
    settings = {**dict(more), "env.kwargs.ace": ace, "placement.devices": 1, "env.workers": 0}
    out = OUT / f"bluff-{name}"
    return sparring.train(game, out=out, overrides=settings, force=True, progress=False, **options)


old = train("old", Bluff, False, steps=OLD_STEPS, seed=3)
print(f"no ace, {OLD_STEPS:,} steps: {exploitability(old.agent(), Bluff()):.3f}", flush=True)
# From a fresh start, the two games differ only in how their cards are numbered.
starts = {
    "fresh": (Bluff, None, {}),
    "grown, ace low": (Bluff, old, {}),
    "grown, ace high": (HighAce, old, {}),
    "grown, ace high, unlearning": (HighAce, old, UNLEARNING),
}
for steps in sys.argv[1:] or ("20k",):
    for name, (game, start, more) in starts.items():
        runs = train("ace", game, True, more, steps=steps, seeds=SEEDS, init_from=start)
        values = [exploitability(run.agent(), game(ace=True)) for run in runs]
        report(f"{name}, {runs[0].summary['steps']:,} steps", values)
