"""The gearbox's healthy state, learned on the box, and the distance from it."""
