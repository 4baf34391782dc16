# On top of returns.yaml, where several seats cooperate. Each step then gives several rows to learn
# from, so updates come sooner, make fewer passes, and share one trunk.
learner:
  optimiser: muon
  lr: 4e-3
  entropy_weight: 0.02
  epochs: 2
network: {hidden: [128, 64], activation: relu, shared: true}
rollout: {length: 64}
