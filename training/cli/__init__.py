"""The desktop commands."""
