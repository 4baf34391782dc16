# On top of contest.yaml, where something may be hidden, so that the best play is a mixture.
# Small steps and averaged weights keep self-play from circling it.
learner: {lr: 5e-3, minibatches: 4, final_entropy_share: 0.15, average: true}
