"""What the box keeps across restarts."""
