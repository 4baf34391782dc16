"""The run folder: its layout, its checkpoints, and the names of its agents."""
