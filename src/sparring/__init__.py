"""Train game agents by league self-play."""
