"""Getting software, models and settings onto a box, and its history off it."""
