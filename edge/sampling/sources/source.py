"""What every source provides. Sources run in the capture process."""

from dataclasses import dataclass
from enum import IntFlag
from typing import Literal, Protocol

from edge.column import Column

BLOCK_S = 0.1


class SourceError(Exception):
    """The device is missing or has stopped. Opening it again may help, unlike after an `InputError`."""


class Before(IntFlag):
    """What lies between a block and the one before it."""

    NOTHING = 0
    LOSS = 1
    """The driver reports lost samples."""
    CUT = 2
    """Another recording starts here."""


@dataclass(frozen=True)
class StreamFormat:
    rate_hz: float
    columns: tuple[Column, ...]
    dtype: Literal["int16", "int32", "float32", "float64"]
    pace: float | None = None
    """None for an ADC, whose crystal sets the pace. Software can wait, and so it never loses a sample."""
    simulated: bool = False

    @property
    def frame_bytes(self) -> int:
        return len(self.columns) * int(self.dtype[-2:]) // 8


@dataclass(frozen=True)
class Block:
    data: bytes | memoryview
    """Interleaved frames."""
    before: Before = Before.NOTHING
    waiting_frames: int = 0
    """Newer frames that the driver already holds, which tell how old this block is."""
    lost_frames: int = 0
    """Frames that are known to be missing just before this block."""


class Source(Protocol):
    """The constructor opens the device and starts it."""

    @property
    def format(self) -> StreamFormat: ...

    def read(self) -> Block | None:
        """Wait for about `BLOCK_S` of frames. None when a software source has ended."""

    def close(self) -> None: ...
