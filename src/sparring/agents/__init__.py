"""The policy, and the agent that users load."""
