format_version: 1
env:
  id: tic_tac_toe
  kwargs: {}
  kind: null
  teams: null
seed: 0
steps: 64
minutes: null
init_from: null
learner:
  kind: ppo
  optimiser: muon
  lr: 0.012
  final_lr_share: 0.0
  discount: 1.0
  gae_lambda: 0.67
  clip: 0.2
  entropy_weight: 0.3
  final_entropy_share: 0.7
  actor_weight: 1.0
  critic_weight: 0.5
  max_grad_norm: 1.0
  epochs: 1
  minibatches: 4
network:
  kind: mlp
  hidden: [16]
  channels: [64]
  kernel: 4
  stride: 1
  activation: relu
  shared: true
  memory: none
rollout:
  envs: 4
  length: 4
  updates: 2
  opening_moves: 4
  opening_share: 0.25
league:
  sampler: pfsp
  exponent: 2.0
  smoothing: 0.01
  results_window: 8
  temperature: 1.0
  staleness: 0.3
  self_share: 0.5
  eviction: null
  capacity: 100
  snapshot_every: 1
  opponents: 1
  cache: 32
  include: []
  frozen: false
population:
  size: 1
  evolve: none
  interval: 2
  fraction: 0.25
  search: {}
eval:
  against: []
  games: 4
  every: null
  greedy: true
  opening_moves: 2
  max_steps: 10000
placement:
  devices: 1
schedule: []
