"""The replay buffer on the device, and what the off-policy learners share."""
