"""What each command prints for a person, in the file of its name."""
