# On top of contest.yaml. A Python game's steps cost more than learning from them does.
learner: {lr: 8e-3, minibatches: 2}
rollout: {envs: 128, length: 16}
