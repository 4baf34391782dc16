format_version: 1
env:
  id: tic_tac_toe
  kwargs: {}
  kind: null
  teams: null
  roles: null
  show_seat: null
  workers: auto
  timeout: 30.0
seed: 0
steps: 192
minutes: null
init_from: null
preset: null
tensorboard: false
learner:
  kind: dqn
  optimiser: adam
  lr: 0.002
  final_lr_share: 0.1
  discount: 0.99
  max_grad_norm: 10.0
  target_rate: 0.02
  capacity: 256
  warm_up: 32
  batch: 16
  gradient_steps: 2
  replay_from: null
  n_step: 1
  sequence_length: 2
  prioritised: false
  priority_alpha: 0.6
  priority_beta: 0.4
  epsilon: 0.2
  exploration_share: 0.2
  temperature: 0.01
network:
  kind: mlp
  hidden: [8]
  channels: [64]
  kernel: 4
  stride: 1
  activation: relu
  shared: true
  keep_grid: true
  memory: gru
  squashed: false
rollout:
  envs: 8
  length: 4
  updates: 2
  opening_moves: 4
  opening_share: 0.25
league:
  sampler: pfsp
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
