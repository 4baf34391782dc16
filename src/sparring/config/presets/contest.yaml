# Competitive games. Entropy and lambda follow the number of moves; see defaults/game.py.
learner:
  optimiser: muon
  lr: 1.2e-2
  discount: 1.0
  final_entropy_share: 0.3
  epochs: 1
  minibatches: 4
network: {kind: mlp, hidden: [128, 128], activation: relu, shared: true}
rollout: {envs: 256, length: 32}
league: {sampler: self}
