"""Past play on the device, and what the learners that use it have in common."""
