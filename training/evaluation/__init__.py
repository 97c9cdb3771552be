"""Scoring on held-out data."""
