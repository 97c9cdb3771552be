"""Signed updates of the model and settings: their format, their checks, and the slots that they run from."""
