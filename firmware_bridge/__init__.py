"""The bottom layer, for what is spoken on a serial wire. It imports no other layer."""
