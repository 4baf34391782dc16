"""Self-play in your own PyTorch loop, with a League to keep and choose the opponents.

The game is Nim: take 1, 2 or 3 stones, and whoever takes the last one wins.

    python examples/league_torch.py
"""

import tempfile

import torch
from torch import nn

from sparring.league import League

STONES = 10
GAMES = 64  # against each opponent that is drawn


def new_policy():
    return nn.Sequential(nn.Embedding(STONES + 1, 16), nn.Linear(16, 3))


def play(learner, opponent):
    """The learner's score in each game, and the log-probability of its moves."""
    stones = torch.randint(1, STONES + 1, (GAMES,))
    my_turn = torch.arange(GAMES) % 2 == 0
    scores, log_probs = torch.zeros(GAMES), torch.zeros(GAMES)
    while (live := stones > 0).any():
        logits = torch.where(my_turn[:, None], learner(stones), opponent(stones))
        policy = torch.distributions.Categorical(logits=logits)
        move = policy.sample()
        log_probs = log_probs + policy.log_prob(move) * (live & my_turn)
        stones = (stones - move - 1).clamp(min=0)
        scores += live & my_turn & (stones == 0)
        my_turn = ~my_turn
    return scores, log_probs


def main(rounds=100):
    torch.manual_seed(0)
    learner, opponent = new_policy(), new_policy().requires_grad_(False)
    optimiser = torch.optim.SGD(learner.parameters(), lr=0.3)

    with (
        tempfile.TemporaryDirectory() as folder,
        League(folder, sampler="pfsp", capacity=20, seed=0) as league,
    ):
        for round_ in range(rounds):
            if round_ % 10 == 0:
                league.add(learner.state_dict(), meta={"round": round_})
            for snapshot in league.sample(4):
                opponent.load_state_dict(league.get(snapshot, framework="torch"))
                scores, log_probs = play(learner, opponent)
                league.record([snapshot] * GAMES, scores)

                optimiser.zero_grad()
                (-(scores - scores.mean()) * log_probs).mean().backward()
                optimiser.step()

        print("snapshot  round  games  win rate  probability")
        chances = league.probabilities()
        for snapshot, stats in league.stats().items():
            print(
                f"{snapshot:8}  {league.meta(snapshot)['round']:5}  {stats['games']:5}"
                f"  {stats['win_rate']:8.2f}  {chances[snapshot]:11.2f}"
            )

    # Perfect play leaves a multiple of 4.
    piles = [stones for stones in range(1, STONES + 1) if stones % 4]
    right = sum(min(learner(torch.tensor(n)).argmax().item() + 1, n) == n % 4 for n in piles)
    print(f"The learner finds the winning move in {right} of {len(piles)} positions.")


if __name__ == "__main__":
    main()
