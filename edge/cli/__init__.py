"""The `gearwatch` command."""
