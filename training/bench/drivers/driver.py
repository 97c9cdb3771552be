"""What every drive and brake provides."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Reading:
    value: float
    """What the device says that it puts out, in the unit of `Driver.set`."""
    running: bool = False
    faulted: bool = False


class Driver(Protocol):
    """A drive, set in Hz of the shaft as if there were no slip, or a brake, set in A.

    The constructor sends nothing. Every method but `close` may raise `Trip`, and connects again if needed.
    """

    @property
    def automatic(self) -> bool:
        """False where a person turns the knob."""

    def start(self) -> None:
        """Switch on, set to zero."""

    def set(self, value: float) -> None: ...

    def read(self) -> Reading: ...

    def stop(self) -> None:
        """Switch off, and set to zero."""

    def close(self) -> None: ...
