"""Users' text made safe to show."""


def printable(text: str) -> str:
    """Replace control characters, so that a name from a file cannot steer a terminal."""
    return "".join(char if char.isprintable() else "?" for char in text)
