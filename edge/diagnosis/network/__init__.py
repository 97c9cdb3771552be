"""The trained model: its file, its int8 inference, and when to believe it."""
