"""Tic-tac-toe after 30 s with the defaults: the lines of the whole game tree that it loses."""

import functools

import numpy as np

import sparring
from benchmarks.common import SEEDS, report, train

GRID = np.arange(9).reshape(3, 3)
LINES = [set(line) for line in (*GRID, *GRID.T, GRID.diagonal(), GRID[::-1].diagonal())]


def lost_lines(agent):
    """Over both seats, with the agent greedy and its opponent trying every move."""

    @functools.cache
    def lost(mover, other, agent_moves):
        if any(line <= other for line in LINES):
            return int(agent_moves)
        moves = [cell for cell in range(9) if cell not in mover | other]
        if moves and agent_moves:
            board = np.stack([np.isin(GRID, list(cells)) for cells in (mover, other)], axis=-1)
            moves = agent.act(board[None], np.isin(range(9), moves)[None], greedy=True)[0].tolist()
        return sum(lost(other, mover | {move}, not agent_moves) for move in moves)

    return sum(lost(frozenset(), frozenset(), first) for first in (True, False))


if __name__ == "__main__":
    runs = [train(f"tic_tac_toe-{s}", "tic_tac_toe", "--minutes", 0.5, "--seed", s) for s in SEEDS]
    report("lost lines", [lost_lines(sparring.load(run)) for run in runs], "d")
    report(
        "lost lines before training", [lost_lines(sparring.load(f"{run}@0")) for run in runs], "d"
    )
