"""The built-in samplers, by `league.sampler`."""

from sparring.league.samplers import nash, pfsp, plr, recent, softmax
from sparring.league.samplers.contract import Sampler

SAMPLERS: dict[str, Sampler] = {
    "self": recent.NEWEST,
    "fsp": recent.ALL,
    "uniform": recent.ALL,
    "pfsp": pfsp.SAMPLER,
    "window": recent.LAST_FEW,
    "softmax": softmax.SAMPLER,
    "plr": plr.SAMPLER,
    "nash": nash.SAMPLER,
}
