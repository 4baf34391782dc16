# Games that are judged by their return: one seat, or seats that cooperate.
learner:
  optimiser: adam
  lr: 1e-3
  discount: 0.99
  gae_lambda: 0.95
  entropy_weight: 0.01
  epochs: 4
  minibatches: 4
network: {kind: mlp, hidden: [64, 64], activation: tanh, shared: false}
rollout: {envs: 64, length: 128}
league: {sampler: self}
