"""The console as a line for frames, over which updates come and the history goes."""
