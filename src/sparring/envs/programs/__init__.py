"""Games in any language: `exec:COMMAND` starts a program, and talks to it over its pipes."""
