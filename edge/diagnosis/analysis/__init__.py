"""Findings in a recording by itself, for `gearwatch analyze`."""
