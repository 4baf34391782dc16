"""Sparring's programs and stored files use 32-bit numbers."""

import sys

from sparring.core.errors import UsageError


def refuse_64_bit_mode() -> None:
    jax = sys.modules.get("jax")  # if it is not loaded, nothing is about to be compiled
    if jax and jax.config.jax_enable_x64:
        raise UsageError(
            "JAX's 64-bit mode is on, and Sparring trains and plays games in 32 bits. Unset "
            'JAX_ENABLE_X64, and remove any jax.config.update("jax_enable_x64", True) from your '
            "program and your game, or switch it off around this call."
        )
