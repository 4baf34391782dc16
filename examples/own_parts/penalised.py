"""PPO with a KL penalty and no clipping: learner.kind=examples/own_parts/penalised.py:Penalised"""

from sparring.learners import PPO


class Penalised(PPO):
    class Config(PPO.Config):
        penalty: float = 1.0

    def policy_loss(self, batch, hyper):
        kl = batch.ratio - 1 - batch.log_ratio
        return hyper["penalty"] * kl - batch.ratio * batch.advantage
