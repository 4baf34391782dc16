"""The text that each command prints, in a module of the same name."""
