"""From measurements to evidence, and from evidence to the alarm state."""
