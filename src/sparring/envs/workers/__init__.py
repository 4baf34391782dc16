"""The workers that step Python games and bots for the trainer. They import no JAX."""
