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


def exploitability(agent, ace):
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

    return np.mean([best(list(deals(ace)), seat) for seat in (0, 1)])


def deals(ace):
    orders = itertools.permutations(2 * list(range(len(Bluff(ace).cards))), 4)
    hands = Counter((*sorted(order[:2]), *sorted(order[2:])) for order in orders)
    for cards, count in hands.items():
        game = Bluff(ace)
        game.hands, game.laid, game.bids = [list(cards[:2]), list(cards[2:])], [], []
        yield game, count / hands.total()


def played(game, action):
    game = copy.deepcopy(game)
    game.step(action)
    return game


def train(name, ace, **options):
    settings = {"out": OUT / f"bluff-{name}", "overrides": {"env.kwargs.ace": ace}}
    return sparring.train(
        "examples/bluff.py:Bluff", force=True, progress=False, **settings, **options
    )


old = train("old", False, steps=OLD_STEPS, seed=3)
print(f"without the ace, {OLD_STEPS:,} steps: {exploitability(old.agent(), False):.3f}", flush=True)
for steps in sys.argv[1:] or ("25k", "50k", "100k", "200k"):
    for name, start in (("grown", old), ("fresh", None)):
        runs = train(name, True, steps=steps, seeds=SEEDS, init_from=start)
        values = [exploitability(run.agent(), True) for run in runs]
        report(f"{name}, {runs[0].summary['steps']:,} steps", values)
