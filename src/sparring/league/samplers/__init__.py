"""Opponent samplers. Each has a file, and a line in `registry`."""
