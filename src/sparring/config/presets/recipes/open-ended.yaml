# Fresh partners and the main agent take turns. A full pool drops those that have least to teach.
partners: {count: 2, cycles: 4}
league: {sampler: plr, self_share: 0, opponents: 8, capacity: 16}
