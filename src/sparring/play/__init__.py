"""Playing against an agent, in the terminal or a browser."""
