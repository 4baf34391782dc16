# Games that are won and lost. Self-play needs far more entropy than one seat does, or the
# players stop visiting whatever they do not already choose.
learner:
  optimiser: muon
  lr: 3e-3
  discount: 1.0
  gae_lambda: 0.8
  entropy_weight: 0.3
  final_entropy_share: 0.3
  epochs: 1
  minibatches: 4
network: {kind: mlp, hidden: [128, 128], activation: relu, shared: true}
rollout: {envs: 256, length: 32}
league: {sampler: self}
