"""Playing in a browser: the session, its HTTP server, and the page."""
