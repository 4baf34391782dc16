"""Who trains next, and against whom."""
