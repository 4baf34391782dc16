"""The sparring command."""
