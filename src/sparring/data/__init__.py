"""Batches, replay and their files, in NumPy. Importing this imports no JAX."""
