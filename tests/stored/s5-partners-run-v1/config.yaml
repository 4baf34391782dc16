format_version: 1
env:
  id: jaxmarl:MPE_simple_spread_v3
  kwargs: {}
  kind: null
  teams: null
  roles: null
  show_seat: null
  workers: auto
  timeout: 30.0
seed: 0
steps: 128
minutes: null
init_from: null
preset: null
tensorboard: false
learner:
  kind: ppo
  optimiser: muon
  lr: 0.004
  final_lr_share: 0.0
  discount: 0.99
  gae_lambda: 0.95
  clip: 0.2
  entropy_weight: 0.02
  final_entropy_share: 1.0
  actor_weight: 1.0
  critic_weight: 0.5
  max_grad_norm: 1.0
  epochs: 2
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
  kind: mlp
  hidden: [8]
  channels: [64]
  kernel: 4
  stride: 1
  activation: relu
  shared: true
  keep_grid: true
  memory: s5
  squashed: false
rollout:
  envs: 4
  length: 4
  updates: 1
  opening_moves: 0
  opening_share: 0.5
league:
  sampler: uniform
  exponent: 2.0
  smoothing: 0.01
  results_window: 128
  temperature: 1.0
  staleness: 0.3
  self_share: 0.0
  eviction: null
  capacity: 100
  snapshot_every: 1
  opponents: 1
  cache: 32
  include: []
  frozen: false
partners:
  count: 1
  cycles: 1
  share: 0.5
  stages: [1.0]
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
