"""Atomic, checksummed and versioned files."""
