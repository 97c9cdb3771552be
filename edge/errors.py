"""The error that is shown to users."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input that cannot be used. The message names the file or setting, the cause and the cure."""


def missing_extra(error: ModuleNotFoundError) -> str:
    return (
        f"this needs the `training` extra ({error.name} is missing). "
        'In the gearwatch folder, run: pip install ".[training]"'
    )


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Put a file's name before an `InputError` from code that does not know the file."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{subject}: "):
            raise
        raise InputError(f"{subject}: {error}") from error
