"""Games written in plain Python. Worker processes import this package, so it imports no JAX."""
