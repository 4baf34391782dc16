"""Seating players, and collecting their games."""
