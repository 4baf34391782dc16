"""A run's config: its schema, how it is read, and its defaults."""
