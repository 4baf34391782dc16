format_version: 1
env:
  id: openspiel:tic_tac_toe
  kwargs: {}
  kind: competitive
  teams: [[0], [1]]
  roles: [[0, 1]]
  show_seat: true
  workers: 0
  timeout: 30.0
seed: 0
steps: 128
minutes: null
init_from: null
preset: null
tensorboard: false
learner:
  kind: ppo
  optimiser: adam
  lr: 0.008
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
  minibatches: 2
  sequence_length: 64
  average: false
  average_pull: 0.1
  signals:
    extrinsic:
      weight: 1.0
      discount: null
      anneal: false
    shaping: null
    curiosity: null
network:
  kind: mlp
  hidden: [16]
  channels: [64]
  kernel: 4
  stride: 1
  activation: relu
  shared: true
  keep_grid: true
  memory: none
  squashed: false
rollout:
  envs: 8
  length: 4
  updates: 2
  opening_moves: 4
  opening_share: 0.25
league:
  sampler: self
  exponent: 2.0
  smoothing: 0.01
  results_window: 128
  temperature: 1.0
  staleness: 0.3
  self_share: 0.5
  eviction: null
  capacity: 100
  snapshot_every: 1
  opponents: 4
  cache: 32
  include: []
  frozen: false
partners:
  count: 0
  cycles: 1
  share: 0.5
  stages: [0.1, 0.4, 1.0]
population:
  size: 1
  evolve: none
  interval: 2
  fraction: 0.25
  search: {}
eval:
  against: []
  games: 8
  every: 1
  greedy: true
  opening_moves: 2
  max_steps: 10000
placement:
  devices: 1
schedule: []
