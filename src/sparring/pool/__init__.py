"""Opponents and partners on the device."""
