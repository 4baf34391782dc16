"""The training loop, and the parts that it calls in each round."""
