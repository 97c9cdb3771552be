"""From blocks to captures. No capture spans a gap."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.capture import Capture, Wiring


class Assembler:
    def __init__(self, wiring: Wiring, length: int) -> None:
        self._wiring = wiring
        self._length = length
        self._frames: NDArray[Any] | None = None
        self._filled = 0
        self._follows_capture = False
        self.next_index = 0

    def push(self, frames: NDArray[Any], first_index: int) -> list[Capture]:
        captures = self.cut() if first_index != self.next_index else []
        if self._frames is None:
            self._frames = np.empty((self._length, frames.shape[1]), frames.dtype)
        self.next_index = first_index
        while len(frames):
            count = min(len(frames), self._length - self._filled)
            self._frames[self._filled : self._filled + count] = frames[:count]
            frames = frames[count:]
            self._filled += count
            self.next_index += count
            if self._filled == self._length:
                captures.append(self._wiring.capture(self._frames, self.next_index - self._length))
                self._filled, self._follows_capture = 0, True
        return captures

    def cut(self) -> list[Capture]:
        """End the stretch. Where half a capture or more would be lost, a last one overlaps the one before."""
        captures = []
        if self._frames is not None and self._follows_capture and 2 * self._filled >= self._length:
            # The rest of the buffer still holds the end of the capture before.
            frames = np.roll(self._frames, -self._filled, axis=0)
            captures.append(self._wiring.capture(frames, self.next_index - self._length))
        self._filled, self._follows_capture = 0, False
        return captures
