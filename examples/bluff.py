"""Bluff: a small poker for two, as a plain class that imports nothing from Sparring.

    sparring check-env examples/bluff.py:Bluff
    sparring train examples/bluff.py:Bluff --steps 200k --out runs/bluff
    sparring eval runs/bluff examples/bluff.py:honest
    sparring play runs/bluff

Each player is dealt two cards, and lays one face down. Each then bets or checks, and a bet
must be called or folded to. The higher card wins the pot.
"""

import numpy as np

CHECK, BET, CALL, FOLD, LAY = range(5)  # LAY + n lays card n


class Bluff:
    seats = 2
    ranks = (10, 11, 12, 13, 1)  # the ace is low

    def __init__(self, ace=False):
        self.cards = ["ten", "jack", "queen", "king"] + ["ace"] * ace
        self.actions = ["check", "bet", "call", "fold"] + [f"lay {card}" for card in self.cards]

    def reset(self, rng):
        deck = rng.permutation(2 * list(range(len(self.cards)))).tolist()
        self.hands = [deck[:2], deck[2:4]]
        self.laid, self.bids = [], []

    def to_move(self):
        return (len(self.laid) + len(self.bids)) % 2

    def legal(self):
        if len(self.laid) < 2:
            return [LAY + card for card in self.hands[self.to_move()]]
        return [CALL, FOLD] if BET in self.bids else [CHECK, BET]

    def step(self, action):
        if action >= LAY:
            self.hands[self.to_move()].remove(action - LAY)
            self.laid.append(action - LAY)
        else:
            self.bids.append(action)

    def observe(self, seat):
        cards = range(len(self.cards))
        return {
            "hand": [self.hands[seat].count(card) for card in cards],
            "laid": [self.laid[seat : seat + 1] == [card] for card in cards],
            "bids": [CHECK in self.bids, BET in self.bids, seat == 0],
        }

    def result(self):
        if FOLD in self.bids:
            return [-1, 1] if self.to_move() == 1 else [1, -1]
        if CALL in self.bids or self.bids == [CHECK, CHECK]:
            first, second = (self.ranks[card] for card in self.laid)
            won = int(np.sign(first - second)) * (3 if CALL in self.bids else 1)
            return [won, -won]
        return None

    def describe(self, seat):
        lines = ["You hold: " + ", ".join(self.cards[card] for card in self.hands[seat])]
        if len(self.laid) > seat:
            lines.append(f"You laid: {self.cards[self.laid[seat]]}")
        if self.result() is not None and FOLD not in self.bids:
            lines.append(f"They laid: {self.cards[self.laid[1 - seat]]}")
        return "\n".join(lines)

    def describe_action(self, action, seat):
        is_secret = action >= LAY and seat != self.to_move()
        return None if is_secret else self.actions[action]


def honest(obs, legal):
    """Lays its best card, and bets or calls only with a queen or a king."""
    if not obs["laid"].any():
        return max(np.flatnonzero(legal), key=lambda action: Bluff.ranks[action - LAY])
    is_strong = obs["laid"][2:4].any()
    if legal[CALL]:
        return CALL if is_strong else FOLD
    return BET if is_strong else CHECK
