# On top of returns.yaml. A Python game's steps cost more than learning from them does.
rollout: {envs: 32, length: 64}
