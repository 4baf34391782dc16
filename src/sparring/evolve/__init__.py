"""Evolvers that tune a population's settings while it trains."""

from sparring.evolve.cso import CSO
from sparring.evolve.pbt import PBT
from sparring.evolve.search import Range

__all__ = ["CSO", "PBT", "Range"]
