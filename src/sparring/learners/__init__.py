"""Algorithms that turn trajectories into better policies, and the base classes for your own."""

from sparring.learners.contract import Learner, Setup
from sparring.learners.ppo import PPO, Minibatch
from sparring.learners.returns import advantages

__all__ = ["PPO", "Learner", "Minibatch", "Setup", "advantages"]
