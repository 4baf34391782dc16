"""The one test for an accelerator. Every branch between it and the CPU goes through here."""

import os

import jax

# Set to 1, it gives a CPU an accelerator's code paths and defaults, so that they can be tested.
AS_GPU = "SPARRING_TEST_AS_GPU"


def on_accelerator() -> bool:
    """This starts JAX's devices."""
    return os.environ.get(AS_GPU) == "1" or jax.default_backend() != "cpu"
