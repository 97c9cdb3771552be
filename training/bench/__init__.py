"""Runs a test plan on the magnetic-brake rig: to record a data set, or to sign off a monitor."""
