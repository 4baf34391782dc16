"""A league of snapshots on disk, for a training loop in any framework."""

from sparring.league.league import League
from sparring.league.nash import nash_mixture

__all__ = ["League", "nash_mixture"]
