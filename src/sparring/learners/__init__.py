"""Algorithms that turn trajectories into better policies."""
