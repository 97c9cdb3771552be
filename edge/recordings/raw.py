"""What the reader of each file format provides."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from edge.column import Column


@dataclass(frozen=True)
class Header:
    columns: tuple[Column, ...]
    frames: int
    rate_hz: float | None
    simulated: bool = False


class RawFile(Protocol):
    @property
    def header(self) -> Header: ...

    def blocks(self, frames: int) -> Iterator[NDArray[Any]]:
        """The whole file, `frames` rows at a time, a column per signal. Integers are audio counts."""
