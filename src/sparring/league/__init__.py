"""Snapshots on disk, results against them, and whom to play next."""
