"""A pool of opponents or partners on the device, for a training loop in JAX."""

from sparring.pool.pool import Pool

__all__ = ["Pool"]
