"""Snapshots on disk, results against them, and whom to play next."""

from sparring.league.league import League

__all__ = ["League"]
