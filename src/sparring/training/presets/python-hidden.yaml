# On top of python-contest.yaml, where there is no board. Such games often hide something, and then
# the best play is a mixture. Small steps and averaged weights keep self-play from circling it.
learner: {lr: 5e-3, minibatches: 4, final_entropy_share: 0.15, average: true}
