format_version: 2
env:
  id: kuhn_poker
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
steps: 32
minutes: null
init_from: null
preset: null
tensorboard: false
learner:
  kind: ppo
  optimiser: muon
  lr: 0.005
  final_lr_share: 0.0
  discount: 1.0
  gae_lambda: 1.0
  clip: 0.2
  entropy_weight: 0.2
  final_entropy_share: 0.15
  actor_weight: 1.0
  critic_weight: 0.5
  max_grad_norm: 1.0
  epochs: 1
  minibatches: 1
  sequence_length: 64
  average: true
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
  memory: none
  squashed: false
rollout:
  envs: 4
  length: 4
  updates: 1
  opening_moves: 0
  opening_share: 0.5
league:
  sampler: nash
  exponent: 2.0
  smoothing: 0.01
  results_window: 128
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
  every: null
  greedy: false
  opening_moves: 0
  max_steps: 100000
placement:
  devices: 1
schedule:
- progress: 0.0
  settings:
    actor_weight: 0.76558924
    clip: 0.13508037
    critic_weight: 0.27335712
    discount: 0.99976385
    entropy_weight: 0.37106627
    gae_lambda: 0.9981133
    lr: 0.001413648
