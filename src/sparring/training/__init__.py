"""The run: its config, loop, checkpoints and placement."""
