"""What the reader of each file format provides."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from edge.column import Column
from edge.errors import InputError

MOST_SIGNALS = 1024
SPECTRUM = "it holds a spectrum, and no waveform. Export the time signal that the spectrum was made from."


@dataclass(frozen=True, eq=False)
class Signal:
    """A vector in a file whose vectors may differ in length and rate."""

    column: Column
    frames: int
    pieces: Callable[[], Iterator[NDArray[Any]]]
    """Its values from the start, in pieces of any length."""
    rate_hz: float | None = None
    variable: str = ""
    """For formats that hold a program's variables, which need not be measurements at all."""


@dataclass(frozen=True)
class Header:
    columns: tuple[Column, ...]
    frames: int
    rate_hz: float | None
    simulated: bool = False
    rate_doubt: str = ""
    """Why the file's own word on its rate is not enough."""
    others: tuple[Signal, ...] = ()
    """Vectors of another length or rate, such as a tachometer's pulse times."""
    rivals: tuple[Column, ...] = ()
    """Where the file does not say which of several vectors are the recording: all of them."""


class RawFile(Protocol):
    @property
    def header(self) -> Header: ...

    def blocks(self, frames: int) -> Iterator[NDArray[Any]]:
        """The whole file, `frames` rows at a time, a column per signal. Integers are audio counts."""


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """The format libraries meet a damaged file with whatever exception their parser runs into."""
    try:
        yield
    except (InputError, ImportError):
        raise
    except MemoryError as error:
        raise InputError("it does not fit into memory. Split it, or export it as WAV.") from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno and error.strerror:
            raise InputError(f"{error.strerror}. Check the file and the disk.") from error
        cause = str(error).rstrip(".")[:200] or type(error).__name__
        raise InputError(f"damaged, truncated or not {kind} ({cause}). Copy or export it again.") from error


def refuse_size(size_bytes: int, most_bytes: int) -> None:
    if size_bytes > most_bytes:
        raise InputError(
            f"it is over {most_bytes / 1e9:g} GB, the limit for its format. Split it, or save it as WAV."
        )


def refuse_width(signals: int) -> None:
    if signals > MOST_SIGNALS:
        raise InputError(
            f"it has more than {MOST_SIGNALS} columns or vectors. Save each channel as one long column."
        )
