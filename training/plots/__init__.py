"""Plots for `gearwatch analyze`."""
