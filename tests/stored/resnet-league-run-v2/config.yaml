format_version: 2
env:
  id: tic_tac_toe
  kwargs: {}
  kind: null
  teams: null
  roles: null
  show_seat: null
  perfect_information: null
  stakes_vary: null
  channels_first: null
  workers: auto
  timeout: 30.0
seed: 0
steps: 128
minutes: null
init_from: null
preset: league
tensorboard: false
learner:
  kind: ppo
  optimiser: muon
  lr: 0.006
  final_lr_share: 0.0
  discount: 1.0
  gae_lambda: 0.67
  clip: 0.2
  entropy_weight: 0.3
  final_entropy_share: 0.7
  uniform_pull: 0.0
  actor_weight: 1.0
  critic_weight: 0.5
  max_grad_norm: 1.0
  epochs: 1
  minibatches: 1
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
  kind: resnet
  kwargs: {}
  hidden: [8]
  channels: [4, 4]
  kernel: 4
  stride: 1
  activation: relu
  shared: true
  keep_grid: true
  cell_actions: 1
  symmetries:
  - left_right
  - up_down
  - half_turn
  - diagonal
  - antidiagonal
  - left_turn
  - right_turn
  memory: none
  squashed: false
rollout:
  envs: 4
  length: 4
  updates: 1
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
  capacity: 4
  snapshot_every: 1
  opponents: 1
  cache: 32
  include: []
  included_share: 0.0
  frozen: false
  mixture: false
partners:
  count: 0
  cycles: 1
  share: 0.5
  stages: [0.1, 0.4, 1.0]
exploiters:
  main: 1
  league: 1
  cycles: 1
  share: 0.5
  start: main
  win_rate: 0.7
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
  max_steps: 100000
placement:
  devices: 1
schedule: []
