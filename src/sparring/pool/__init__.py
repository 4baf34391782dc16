"""Opponents and partners on the device."""

from sparring.pool.pool import Pool

__all__ = ["Pool"]
