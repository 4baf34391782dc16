"""Batches of games."""

from sparring.envs.contract import Env
from sparring.envs.host.contract import Hosted

Game = Env | Hosted
