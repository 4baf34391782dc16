"""Q-learning in your own PyTorch loop, with prioritised replay.

A random walker seldom crosses the frozen lake, and priorities replay the steps where it did.

    python examples/replay_torch.py
"""

import tempfile
from pathlib import Path

import gymnasium
import torch
from torch import nn

from sparring.data import Batch, Builder, PrioritizedReplayBuffer

DISCOUNT = 0.9


def play(env, choose):
    """One episode, as a Batch."""
    steps, (obs, _), over = Builder(), env.reset(), False
    while not over:
        action = choose(obs)
        next_obs, reward, terminated, truncated, _ = env.step(action)
        steps.append({"obs": obs, "action": action, "reward": float(reward)})
        steps.append({"next_obs": next_obs, "terminated": terminated, "truncated": truncated})
        obs, over = next_obs, terminated or truncated
    return steps.build()


def errors_of(q, batch: Batch):
    with torch.no_grad():
        future = q(batch["next_obs"]).max(dim=1).values * ~batch["terminated"]
    taken = q(batch["obs"]).gather(1, batch["action"][:, None])[:, 0]
    return batch["reward"] + DISCOUNT * future - taken


def main(episodes=600):
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    env.action_space.seed(0)
    q = nn.Embedding.from_pretrained(torch.zeros(16, 4), freeze=False)
    optimiser = torch.optim.SGD(q.parameters(), lr=4.0)
    buffer = PrioritizedReplayBuffer(capacity=10_000, alpha=0.6, seed=0)

    for _ in range(episodes):
        buffer.add(play(env, lambda obs: env.action_space.sample()))
        batch = buffer.sample(128, beta=0.4).map(torch.as_tensor)
        errors = errors_of(q, batch)
        optimiser.zero_grad()
        (batch["weight"] * errors**2).mean().backward()
        optimiser.step()
        buffer.update_priorities(batch["index"], errors.detach())

    with tempfile.TemporaryDirectory() as folder:
        buffer.save(Path(folder) / "replay.h5")
        rows = PrioritizedReplayBuffer.load(Path(folder) / "replay.h5").all()
    print(f"Random play crossed in {rows['reward'].sum():.0f} of {len(rows.episodes())} episodes.")

    greedy = play(env, lambda obs: q(torch.tensor(obs)).argmax().item())
    if not greedy["reward"].any():
        raise SystemExit("The learner did not cross.")
    print(f"The learner crosses in {len(greedy)} steps.")


if __name__ == "__main__":
    main()
