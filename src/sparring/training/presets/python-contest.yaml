# On top of contest.yaml. A Python game's steps cost more than learning from them does.
rollout: {envs: 128, length: 16}
