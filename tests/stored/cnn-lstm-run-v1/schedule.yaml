format_version: 1
env:
  id: connect_four
  kwargs: {}
  kind: null
  teams: null
  roles: null
  show_seat: null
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
  lr: 0.012
  final_lr_share: 0.0
  discount: 1.0
  gae_lambda: 0.62
  clip: 0.2
  entropy_weight: 0.34
  final_entropy_share: 0.7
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
  kind: cnn
  hidden: [8]
  channels: [2]
  kernel: 4
  stride: 1
  activation: relu
  shared: true
  keep_grid: true
  memory: lstm
  squashed: false
rollout:
  envs: 4
  length: 4
  updates: 1
  opening_moves: 4
  opening_share: 0.25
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
  games: 4
  every: null
  greedy: false
  opening_moves: 2
  max_steps: 10000
placement:
  devices: 1
schedule:
- progress: 0.0
  settings:
    actor_weight: 1.1250615
    clip: 0.15511326
    critic_weight: 0.3326292
    discount: 0.99918354
    entropy_weight: 0.28601056
    gae_lambda: 0.7541596
    lr: 0.012469893
- progress: 0.5
  settings:
    actor_weight: 1.1433295
    clip: 0.13645686
    critic_weight: 0.41220683
    discount: 0.9988376
    entropy_weight: 0.29305428
    gae_lambda: 0.72656393
    lr: 0.019458283
