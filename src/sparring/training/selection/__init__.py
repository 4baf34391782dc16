"""Evaluating members, evolving them, and choosing the champion."""
