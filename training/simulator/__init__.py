"""A physical model of a two-stage bevel gearbox on a magnetic-brake rig."""
