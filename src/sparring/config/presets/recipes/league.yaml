# After AlphaStar (Vinyals et al. 2019): a main agent plays itself and its league, while exploiters
# look for the weaknesses of both, and join the league.
exploiters: {main: 1, league: 1}
league: {sampler: pfsp, opponents: 8}
