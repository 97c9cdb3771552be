"""The side of gearwatch that runs on the box."""
