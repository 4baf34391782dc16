# On top of contest.yaml, where something may be hidden, so the best policy is stochastic.
# Small steps and averaged weights keep self-play from cycling around it, and the pull to
# uniform play keeps it from settling on one line.
learner: {lr: 5e-3, minibatches: 4, final_entropy_share: 0.15, average: true, uniform_pull: 0.02}
league: {mixture: true}
