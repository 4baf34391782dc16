"""Writing a run's checkpoints and results, and resuming from them."""
