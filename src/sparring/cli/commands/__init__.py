"""One module a command. `cli.app` declares the flags."""
