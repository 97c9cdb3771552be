"""Compiled inner loops. Each releases the GIL."""
