# On top of contest.yaml, where seats take turns and see a grid. Such games rarely hide anything,
# so random openings mislead nobody, and greedy play is the play to measure.
learner: {entropy_weight: 0.35, final_entropy_share: 0.7}
rollout: {opening_moves: 4}
eval: {greedy: true, opening_moves: 2}
