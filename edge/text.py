"""Users' text made safe to show."""


def printable(text: str) -> str:
    """Replace control characters, so that a name from a file cannot steer a terminal."""
    return "".join(char if char.isprintable() else "?" for char in text)


def encodable(name: object) -> str:
    """A zip from Windows leaves file names that Python cannot decode, and that JSON and SQLite refuse."""
    return str(name).encode(errors="replace").decode()


def spreadsheet_text(text: str) -> str:
    """Text for a CSV cell that a spreadsheet shows, and never runs as a formula."""
    return no_formula(printable(text))


def no_formula(text: str) -> str:
    """For a file that is read back, and so must lose no character."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
