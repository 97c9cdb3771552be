"""From a trained network to one int8 model file."""
