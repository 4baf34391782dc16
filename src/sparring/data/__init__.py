"""Batches, replay and their files, in NumPy. Importing this imports no JAX."""

from sparring.data import keys
from sparring.data.batch import Batch
from sparring.data.mlagents import read_batch, read_mlagents, write_mlagents

__all__ = ["Batch", "keys", "read_batch", "read_mlagents", "write_mlagents"]
