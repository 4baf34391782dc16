"""What runs on the devices: each member's rollouts and updates."""
