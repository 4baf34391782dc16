"""Playing in a browser: a sitting of games, the server in front of it, and the page."""
