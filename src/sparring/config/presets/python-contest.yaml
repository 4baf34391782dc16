# On top of contest.yaml. A Python game's steps cost more than learning from them does, so its
# rollouts are smaller, and the learning rate follows their size.
learner: {lr: 8e-3, minibatches: 2}
rollout: {envs: 128, length: 16}
