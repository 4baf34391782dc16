# On top of contest.yaml, where seats take turns and nothing is hidden. Random openings then
# mislead nobody, and greedy play is the play to measure.
learner: {final_entropy_share: 0.7}
rollout: {opening_moves: 4, opening_share: 0.25}
eval: {greedy: true, opening_moves: 2}
