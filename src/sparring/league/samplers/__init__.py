"""Opponent samplers. A built-in one has a line in `registry`."""
