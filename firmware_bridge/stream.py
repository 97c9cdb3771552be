"""From the bytes that a microcontroller sends to unbroken runs of samples."""

from collections import deque
from dataclasses import dataclass

from firmware_bridge.framing import Decoder
from firmware_bridge.messages import COUNTER_MODULUS, Hello, ProtocolError, Samples, parse


class RestartError(Exception):
    """The stream that began with the first hello is over."""


@dataclass(frozen=True)
class Run:
    data: bytes
    """Interleaved frames. Samples of 3 bytes have become the top of 4."""
    lost_frames: int
    """Missing between the run before and this one."""
    lost_in_device: int
    """Those of them that never reached the line."""


class Receiver:
    """Samples that come before the first hello have no known scale, and are left out."""

    def __init__(self) -> None:
        self.decoder = Decoder()
        self.hello: Hello | None = None
        self._blocks: deque[Samples] = deque()
        self._block_bytes = 0
        self._end_index = 0
        self._taken: Samples | None = None

    @property
    def waiting_frames(self) -> int:
        """From the end of the last run to the newest frame, with any that were lost among them."""
        if not (self._blocks and self.hello):
            return 0
        taken = self._taken
        return self._end_index - (
            taken.first_index + self.hello.block_frames if taken else self._blocks[0].first_index
        )

    def feed(self, data: bytes) -> None:
        for frame in self.decoder.feed(data):
            message = parse(frame)
            if isinstance(message, Samples) and self.hello:
                self._add(message, self.hello.block_frames)
            elif isinstance(message, Hello) and message != self.hello:
                if self.hello:
                    raise RestartError("has changed its rate, channels or scale")
                self.hello, self._block_bytes = message, message.block_bytes

    def take(self) -> Run | None:
        """All the samples that wait, up to the next gap."""
        if not (self._blocks and self.hello):
            return None
        step, run = self.hello.block_frames, [self._blocks.popleft()]
        while self._blocks and self._blocks[0].first_index == run[-1].first_index + step:
            run.append(self._blocks.popleft())
        lost_frames = in_device = 0
        if before := self._taken:
            lost_frames = run[0].first_index - before.first_index - step
            in_device = (run[0].lost_frames - before.lost_frames) % COUNTER_MODULUS
        self._taken = run[-1]
        data = b"".join([block.data for block in run])
        return Run(_widen(data) if self.hello.sample_bytes == 3 else data, lost_frames, in_device)

    def _add(self, block: Samples, block_frames: int) -> None:
        if len(block.data) != self._block_bytes:
            raise ProtocolError(
                f"a block has {len(block.data)} bytes, and the hello says {self._block_bytes}"
            )
        if block.first_index < self._end_index:
            raise RestartError("has restarted")
        before = self._blocks[-1] if self._blocks else self._taken
        # Trusting the index here would join samples across a gap.
        if before and (block.lost_frames - before.lost_frames) % COUNTER_MODULUS > (
            block.first_index - self._end_index
        ):
            raise RestartError("reports lost samples that its index leaves no room for")
        self._end_index = block.first_index + block_frames
        self._blocks.append(block)


def _widen(data: bytes) -> bytes:
    wide = bytearray(len(data) // 3 * 4)
    for byte in range(3):
        wide[byte + 1 :: 4] = data[byte::3]
    return bytes(wide)
