"""The evolvers by their names in the config."""

from collections.abc import Callable

from sparring.evolve.cso import CSO
from sparring.evolve.evolver import Evolver
from sparring.evolve.pbt import PBT
from sparring.evolve.random_search import RandomSearch
from sparring.evolve.search import Search

# Each takes the search and the fraction, so that a caller need not know which one uses what.
EVOLVERS: dict[str, Callable[[Search, float], Evolver]] = {
    "none": lambda search, fraction: RandomSearch(search),
    "pbt": PBT,
    "cso": lambda search, fraction: CSO(search),
}
