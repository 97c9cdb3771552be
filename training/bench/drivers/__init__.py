"""Drives and brakes behind one protocol."""
