"""The laptop's end of a link. It finds the box again after noise, a pulled cable or a restart."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar, get_args

import serial
from msgspec.structs import replace

from edge.config import Baud, SerialSettings
from edge.console.terminal import SerialTerminal, Terminal
from edge.errors import InputError
from edge.link import messages as m
from firmware_bridge.framing import Decoder

PATIENCE_S = 30.0
_ANSWER_S = 1.0
_SMALLEST_CHUNK = 64
_LONGEST_CHUNK_S = 0.4
_FASTER_RATES_TRIED = 3
_PROBE = bytes(range(256)) * 2
_SETTLE_S = 0.12
_CLEAN_LINE_SHARE = 0.9

T = TypeVar("T", bound=m.Message)


class Link:
    def __init__(self, terminal: Terminal, fastest_baud: int = 0, patience_s: float = PATIENCE_S) -> None:
        self.pin: Callable[[], str] = str
        """Asked whenever the box wants the PIN."""
        self.patience_s = patience_s
        self.retries = 0
        self._terminal = terminal
        self._port = terminal.port if isinstance(terminal, SerialTerminal) else None
        self._own_baud = self.baud
        self._faster = [each for each in get_args(Baud) if self.baud < each <= fastest_baud]
        del self._faster[:-_FASTER_RATES_TRIED]
        self._decoder = Decoder()
        self._number = secrets.randbits(31) + 1
        self._chunk_bytes = self._longest_chunk
        self._heard_s: float | None = None
        """When the box last answered. None while its console may be text."""
        self._busy_s = 0.0
        self._moved_bytes, self._moving_s = 0, 0.0

    @property
    def baud(self) -> int:
        return self._port.baudrate if self._port else 10_000_000

    @property
    def bytes_per_s(self) -> float:
        """As measured, once enough has been moved to tell."""
        if self._moved_bytes >= 4 * m.CHUNK_BYTES:
            return self._moved_bytes / self._moving_s
        return _CLEAN_LINE_SHARE * self.baud / m.BITS_PER_BYTE

    def about(self) -> m.About:
        about = self.call(m.Hello(), m.About)
        if about.version != m.VERSION:
            raise InputError(
                f"the box speaks version {about.version} of the link, and this gearwatch {m.VERSION}. "
                "Use the same gearwatch at both ends."
            )
        return about

    def call(self, request: m.Message, expected: type[T]) -> T:
        """A `Write` or `Read` moves as much as the line allows just now, and its answer says how much."""
        reply = self._persist(request)
        while isinstance(reply, m.Refused) and reply.cure == "unlock":
            self.call(m.Unlock(self.pin()), m.Done)
            reply = self._persist(request)
        if isinstance(reply, m.Refused):
            raise m.StartOverError if reply.cure else InputError(f"the box refuses: {reply.text}")
        if not isinstance(reply, expected):
            raise InputError("the box's answer makes no sense. Use the same gearwatch at both ends.")
        return reply

    def expect_restart(self) -> None:
        self._faster.clear()
        self._heard_s = None

    def leave(self) -> None:
        """Give the console back at once. Failing that, silence does it."""
        if self._heard_s and time.monotonic() - self._heard_s < m.SILENCE_S:
            self._ask(m.Leave())
        self._heard_s = None
        self._set_baud(self._own_baud)

    @property
    def _longest_chunk(self) -> int:
        return min(m.CHUNK_BYTES, int(_LONGEST_CHUNK_S * self.baud / m.BITS_PER_BYTE))

    def _persist(self, request: m.Message) -> m.Message:
        self._number += 1
        number, began_s = self._number, time.monotonic()
        while not (reply := self._try(request, number, began_s)):
            if time.monotonic() - max(began_s, self._busy_s) > self.patience_s:
                raise InputError(
                    "no monitor answers. Check the cable and --baud, close any terminal program, and run "
                    "this again: it goes on where it stopped."
                )
        if isinstance(request, m.Write | m.Read):
            self._moved_bytes += len(reply.data) if isinstance(reply, m.Data) else 0
            self._moving_s += time.monotonic() - began_s
            self._chunk_bytes = min(self._chunk_bytes * 9 // 8, self._longest_chunk)
        return reply

    def _try(self, request: m.Message, number: int, began_s: float) -> m.Message | None:
        if self._heard_s and time.monotonic() - self._heard_s > m.SILENCE_S:
            # Unless the pause was this end's own, a raised rate is the first suspect.
            if began_s - self._heard_s < _ANSWER_S and self.baud != self._own_baud:
                self._faster = [each for each in self._faster if each < self.baud]
            self._heard_s = None
        if not (self._heard_s or self._enter()):
            return None
        if isinstance(request, m.Write):
            request = replace(request, data=request.data[: self._chunk_bytes])
        elif isinstance(request, m.Read):
            request = replace(request, size=min(request.size, self._chunk_bytes))
        if not (reply := self._exchange(request, number)):
            self.retries += 1
            self._chunk_bytes = max(self._chunk_bytes // 2, _SMALLEST_CHUNK)
        return reply

    def _enter(self) -> bool:
        """Ctrl-C ends whatever a person left open. A console that is in frames takes the text for noise."""
        self._set_baud(self._own_baud)
        self._terminal.write(f"\x03{m.COMMAND}\r".encode())
        shown, deadline_s = b"", time.monotonic() + _ANSWER_S
        while m.GREETING.encode() not in shown and time.monotonic() < deadline_s:
            shown = shown[-len(m.GREETING) :] + self._terminal.read()
        self._decoder = Decoder()
        if not self._ask(m.Hello()):
            if self._decoder.other_version is not None:
                raise InputError("the box uses another framing. Use the same gearwatch at both ends.")
            return False
        return not self._faster or self._speed_up(self._faster[-1])

    def _speed_up(self, baud: Baud) -> bool:
        if self._ask(m.Speed(baud)):
            time.sleep(_SETTLE_S)
            with suppress(ValueError, serial.SerialException):
                self._set_baud(baud)
                if self._ask(m.Data(_PROBE)) or self._ask(m.Data(_PROBE)):
                    self._chunk_bytes = self._longest_chunk
                    return True
        self._faster.pop()
        self._heard_s = None
        return False

    def _set_baud(self, baud: int) -> None:
        if self._port and self.baud != baud:
            self._port.baudrate = baud
            self._chunk_bytes = min(self._chunk_bytes, self._longest_chunk)
            self._moved_bytes, self._moving_s = 0, 0.0

    def _ask(self, request: m.Message) -> m.Message | None:
        self._number += 1
        return self._exchange(request, self._number)

    def _exchange(self, request: m.Message, number: int) -> m.Message | None:
        frame = m.to_frame(number, request)
        self._terminal.write(frame)
        line_s = (len(frame) + self._longest_chunk) * m.BITS_PER_BYTE / self.baud
        deadline_s, stray = time.monotonic() + line_s + _ANSWER_S, False
        while time.monotonic() < deadline_s:
            data = self._terminal.read()
            frames = self._decoder.feed(data) if data else self._decoder.flush()
            for answered, reply in map(m.from_frame, frames):
                if isinstance(reply, m.Again):
                    deadline_s = 0.0
                elif isinstance(reply, m.Busy):
                    self._heard_s = self._busy_s = time.monotonic()
                    deadline_s = self._heard_s + m.SILENCE_S
                # A line that echoes would otherwise answer for the box.
                elif answered == number and reply and (reply != request or isinstance(reply, m.Data)):
                    self._heard_s = time.monotonic()
                    return reply
            if stray and not (data or frames):
                break
            stray = bool(data) and not frames
        return None


@contextmanager
def linked(terminal: Terminal, fastest_baud: int = 0, patience_s: float = PATIENCE_S) -> Iterator[Link]:
    link = Link(terminal, fastest_baud, patience_s)
    try:
        yield link
    except OSError as error:
        if error.filename:
            raise
        raise InputError(f"the line broke ({error}). Run this again: it goes on where it stopped.") from error
    finally:
        with suppress(OSError):
            link.leave()


@contextmanager
def serial_link(
    settings: SerialSettings, fastest_baud: int = max(get_args(Baud)), patience_s: float = PATIENCE_S
) -> Iterator[Link]:
    terminal = SerialTerminal(settings)
    with terminal.port, linked(terminal, fastest_baud, patience_s) as link:
        yield link
