"""An exported agent plays tic-tac-toe against random moves, with only onnxruntime and NumPy.

sparring train tic_tac_toe --steps 500k --out runs/ttt
sparring export runs/ttt --onnx ttt.onnx
python examples/onnx_tic_tac_toe.py ttt.onnx
"""

import os
import sys

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when onnxruntime is imported
import onnxruntime

EMPTY, AGENT, RIVAL = ".", "X", "O"


def has_won(board, mark):
    own = board == mark
    return any(line.all() for line in (*own, *own.T, own.diagonal(), own[::-1].diagonal()))


def play(session, rng):
    board = np.full((3, 3), EMPTY)
    # Only a network with memory has this input. It is zero when a game starts.
    memory = {
        port.name: np.zeros((1, port.shape[1]), np.float32)
        for port in session.get_inputs()
        if port.name == "memory"
    }
    for mark in (AGENT, RIVAL) * 4 + (AGENT,):
        legal = (board == EMPTY).ravel()
        if mark == AGENT:
            # As pgx shows it: the mover's marks, and then the other's.
            obs = np.stack([board == AGENT, board == RIVAL], axis=-1).astype(np.float32)
            feeds = {"obs": obs[None], "legal": legal[None], **memory}
            probs, *kept = session.run(["probs", "memory_out"] if memory else ["probs"], feeds)
            memory = dict(zip(memory, kept, strict=True))
            chances = probs[0].astype(float)
        else:
            chances = legal.astype(float)
        board.flat[rng.choice(9, p=chances / chances.sum())] = mark
        print(*map(" ".join, board), sep="\n", end="\n\n")
        if has_won(board, mark):
            return "The agent wins." if mark == AGENT else "The agent loses."
    return "A draw."


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(play(onnxruntime.InferenceSession(sys.argv[1]), np.random.default_rng()))
