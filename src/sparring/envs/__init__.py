"""The environment contract, and one adapter a library."""
