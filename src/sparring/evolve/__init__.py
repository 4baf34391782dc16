"""Tuning a population's settings while it trains."""
