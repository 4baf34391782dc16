format_version: 1
env:
  id: gymnasium:Pendulum-v1
  kwargs: {}
  kind: null
  teams: null
  roles: null
  show_seat: null
  workers: 0
  timeout: 30.0
seed: 0
steps: 64
minutes: null
init_from: null
preset: null
tensorboard: false
learner:
  kind: sac
  optimiser: adam
  lr: 0.003
  final_lr_share: 0.1
  discount: 0.99
  max_grad_norm: 10.0
  target_rate: 0.02
  capacity: 128
  warm_up: 16
  batch: 8
  gradient_steps: 1
  replay_from: null
  n_step: 1
  sequence_length: 16
  prioritised: false
  priority_alpha: 0.6
  priority_beta: 0.4
  continuous_entropy: -1.0
  discrete_entropy: 0.3
network:
  kind: mlp
  hidden: [8]
  channels: [64]
  kernel: 4
  stride: 1
  activation: relu
  shared: false
  keep_grid: true
  memory: none
  squashed: true
rollout:
  envs: 4
  length: 4
  updates: 1
  opening_moves: 0
  opening_share: 0.5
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
  games: 4
  every: null
  greedy: false
  opening_moves: 0
  max_steps: 10000
placement:
  devices: 1
schedule: []
