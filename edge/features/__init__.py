"""What is measured on a capture."""
