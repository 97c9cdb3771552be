"""Views of the status for other machines."""
