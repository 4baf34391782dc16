# New partners and the main agent train in turn. A full pool drops its lowest-priority partners.
partners: {count: 2, cycles: 4}
league: {sampler: plr, self_share: 0, opponents: 8, capacity: 16}
