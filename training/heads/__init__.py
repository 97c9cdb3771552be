"""Classifiers on the learned code."""
