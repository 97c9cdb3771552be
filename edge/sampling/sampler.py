"""Captures from a source, for as long as it takes: a source that hangs or vanishes is opened again."""

import time
from collections.abc import Iterator

import numpy as np

from edge.assembler import Assembler
from edge.capture import CAPTURE_S, Capture, Wiring, wire
from edge.config import SourceSettings
from edge.errors import InputError
from edge.machine import Machine
from edge.sampling.continuity import Arrival, Continuity
from edge.sampling.process import CaptureProcess
from edge.sampling.repeats import repeats
from edge.sampling.sources.source import Before, SourceError, StreamFormat
from edge.sampling.worker import Failed, Opened

SILENCE_S = 1.25
_OPEN_TIMEOUT_S = 20.0
_FIRST_RETRY_S = 0.6
_LAST_RETRY_S = 15.0
_STEADY_S = 30.0


class _Stream:
    """What is known of a source from its opening to its failure."""

    def __init__(self, stream: StreamFormat, machine: Machine, first_index: int, capture_s: float) -> None:
        self.format = stream
        self.wiring = wire(machine, stream.columns, stream.rate_hz, simulated=stream.simulated)
        self.assembler = Assembler(self.wiring, round(capture_s * stream.rate_hz))
        self.assembler.next_index = self.first_index = first_index
        self.continuity = None if stream.pace else Continuity(stream.rate_hz)
        self.heard = False


class Sampler:
    """Never blocks. Call `poll` about every `BLOCK_S`."""

    def __init__(self, settings: SourceSettings, machine: Machine, capture_s: float = CAPTURE_S) -> None:
        self._settings, self._machine, self._capture_s = settings, machine, capture_s
        self._process: CaptureProcess | None = None
        self._stream: _Stream | None = None
        self._next_index = 0
        self._retry_s = _FIRST_RETRY_S
        self._delivered = False
        self.failure: str | None = None
        """Why there are no captures, until there is one again."""
        self.ended = False
        self.gaps = 0
        self.lost_frames = 0
        """Frames that are missing within a stream, or were dropped because a gap may lie among them."""
        self._open()

    @property
    def wiring(self) -> Wiring | None:
        return self._stream.wiring if self._stream else None

    def poll(self) -> list[Capture]:
        """The next capture or two, if any. Raises `InputError` if the source refuses at the start."""
        if self.ended:
            return []
        try:
            if self._process is None:
                if time.monotonic() >= self._deadline_s:
                    self._open()
                return []
            captures = self._take(self._process)
        except (InputError, SourceError, OSError) as error:
            if isinstance(error, InputError) and not self._delivered and self.failure is None:
                raise
            self._fail(str(error).rstrip("."))
            return []
        if captures:
            self.failure, self._delivered = None, True
        return captures

    def close(self) -> None:
        if self._process:
            self._process.stop().join()
        self._process = None

    def _open(self) -> None:
        self._opened_s = time.monotonic()
        self._deadline_s = self._opened_s + _OPEN_TIMEOUT_S
        self._process = CaptureProcess(self._settings, self._machine)

    def _fail(self, cause: str) -> None:
        if self._process:
            self._process.stop()
        if self._stream and self._stream.heard:
            self.gaps += 1
            # The skipped index tells everything downstream that the next capture does not follow on.
            self._next_index = self._stream.assembler.next_index + 1
            if time.monotonic() - self._opened_s > _STEADY_S:
                self._retry_s = _FIRST_RETRY_S
        self.failure, self._process, self._stream = cause, None, None
        self._deadline_s = time.monotonic() + self._retry_s
        self._retry_s = min(2 * self._retry_s, _LAST_RETRY_S)

    def _take(self, process: CaptureProcess) -> list[Capture]:
        if process.reports and isinstance(report := process.reports[0], Opened):
            process.reports.popleft()
            self._stream = _Stream(report.format, self._machine, self._next_index, self._capture_s)
        # Looked at before the ring is emptied, so that no block written before the end is left in it.
        last = process.reports[0] if process.reports else None
        now_s = time.monotonic()
        if stream := self._stream:
            for arrival in self._arrivals(process, stream):
                if captures := self._assemble(stream, arrival):
                    return captures
        if isinstance(last, Failed):
            raise (InputError if last.refused else SourceError)(last.cause)
        if last and not isinstance(last, Opened):
            self.ended = True
            return stream.assembler.cut() if stream else []
        if now_s > self._deadline_s:
            raise SourceError("the ADC sends no samples" if stream else "the ADC's driver hangs on opening")
        return []

    def _arrivals(self, process: CaptureProcess, stream: _Stream) -> Iterator[Arrival]:
        while record := process.ring.read():
            data, first_index, sampled_s, before = record
            # Software that is short of CPU is slow, not hung.
            self._deadline_s = time.monotonic() + (_OPEN_TIMEOUT_S if stream.format.pace else SILENCE_S)
            stream.heard = True
            frames = np.frombuffer(data, stream.format.dtype).reshape(-1, len(stream.format.columns))
            yield Arrival(frames, first_index, sampled_s, Before(before))

    def _assemble(self, stream: _Stream, arrival: Arrival) -> list[Capture]:
        captures = []
        for block in stream.continuity.push(arrival) if stream.continuity else [arrival]:
            if lost_frames := stream.first_index + block.first_index - stream.assembler.next_index:
                self.gaps += 1
                self.lost_frames += lost_frames
            if Before.CUT in block.before and block.first_index:
                stream.first_index += 1
            captures += stream.assembler.push(block.frames, stream.first_index + block.first_index)
        if stream.continuity and any(repeats(capture.samples_g) for capture in captures):
            raise SourceError("the ADC sends the same samples again and again")
        return captures
