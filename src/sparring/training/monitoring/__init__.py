"""What a run reports while it trains: progress, and TensorBoard."""
