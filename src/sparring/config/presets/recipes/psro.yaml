# Policy-space response oracles (Lanctot et al. 2017): one new response after another to the
# league's Nash mixture. The result is the mixture.
exploiters: {league: 2, share: 0.8, start: fresh}
league: {sampler: nash, self_share: 0, opponents: 16, mixture: true}
