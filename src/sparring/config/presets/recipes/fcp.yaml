# Fictitious co-play (Strouse et al. 2021): independent partners first, each kept early, midway and
# at its end, and then one agent with that pool.
partners: {count: 8, cycles: 1}
league: {sampler: uniform, self_share: 0, opponents: 8}
