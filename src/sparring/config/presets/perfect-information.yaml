# On top of contest.yaml, where seats take turns and nothing is hidden. Random openings then
# cannot distort a player's beliefs, and agents can be evaluated greedily.
learner: {final_entropy_share: 0.7}
rollout: {opening_moves: 4, opening_share: 0.25}
eval: {greedy: true, opening_moves: 2}
