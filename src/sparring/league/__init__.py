"""A league of snapshots on disk, for a training loop in any framework."""

from sparring.league.league import League
from sparring.league.nash import nash_mixture
from sparring.league.samplers.contract import Sampler, Stats

__all__ = ["League", "Sampler", "Stats", "nash_mixture"]
