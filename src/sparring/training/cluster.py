"""Several machines."""

from jax.sharding import Mesh

from sparring.envs.contract import Env
from sparring.training.config import RunConfig
from sparring.training.engine import Engine


def make_engine(config: RunConfig, env: Env, mesh: Mesh, members: int) -> Engine:
    return Engine(config, env, mesh, members)
