"""Snapshots on disk, results against them, and whom to play next."""

from sparring.league.league import League
from sparring.league.nash import nash_mixture

__all__ = ["League", "nash_mixture"]
