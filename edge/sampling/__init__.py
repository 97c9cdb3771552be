"""From a source's frames to gapless captures in g."""
