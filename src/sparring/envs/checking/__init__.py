"""What `sparring check-env` finds out by playing a game at random."""
