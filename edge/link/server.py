"""The box's end of a link, on the thread of the console that was switched to frames."""

import shutil
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from edge.console.dialogue import Dialogue, LeftError
from edge.console.pin import Gate
from edge.console.terminal import SerialTerminal
from edge.errors import InputError
from edge.link import messages as m
from edge.link.chores import PackHistory, have_done
from edge.link.receiving import Receiver
from edge.update.running import Updates
from firmware_bridge.framing import Decoder, Frame

OUTBOX_NAME = "outbox"
_REFUSAL_BYTES = 1000
_DRAIN_S = 0.05
"""For a short answer to leave the port, at 9600 baud and through a USB adapter."""


class Server:
    def __init__(self, user: Dialogue, gate: Gate, is_closing: Callable[[], bool]) -> None:
        self._user, self._gate, self._is_closing = user, gate, is_closing
        self._port = user.terminal.port if isinstance(user.terminal, SerialTerminal) else None
        self._outbox = Path(user.daemon.config.state) / OUTBOX_NAME
        self._receiver = Receiver(user, self._say_busy)
        self._unlocked = False
        self._number = 0
        self._last: tuple[Frame, bytes] | None = None

    def serve(self) -> None:
        """Until the laptop leaves or falls silent."""
        baud = self._port.baudrate if self._port else 0
        try:
            with closing(self._receiver):
                self._answer_frames()
        finally:
            self._set_baud(baud)

    def _answer_frames(self) -> None:
        decoder, heard_s, unanswered = Decoder(), time.monotonic(), False
        while time.monotonic() - heard_s < m.SILENCE_S:
            if self._is_closing():
                raise LeftError
            data = self._user.terminal.read()
            frames = decoder.feed(data) if data else decoder.flush()
            if not (data or frames) and unanswered and self._last:
                self._user.terminal.write(m.to_frame(0, m.Again()))
            unanswered = bool(data) and not frames
            for frame in frames:
                request = self._answer(frame)
                heard_s = time.monotonic()
                if isinstance(request, m.Leave):
                    return

    def _answer(self, frame: Frame) -> m.Message | None:
        self._number, request = m.from_frame(frame)
        # A request that comes twice, because its answer was lost, is done once.
        if not self._last or self._last[0] != frame:
            self._last = frame, m.to_frame(self._number, self._reply(request))
        self._user.terminal.write(self._last[1])
        if isinstance(request, m.Speed):
            self._set_baud(request.baud)
        return request

    def _reply(self, request: m.Message | None) -> m.Message:
        try:
            return self._do(request)
        except m.StartOverError:
            return m.Refused("the box has restarted.", "start over")
        except (InputError, OSError) as error:
            return m.Refused(m.shortened(str(error), _REFUSAL_BYTES))

    def _do(self, request: m.Message | None) -> m.Message:
        match request:
            case m.Hello():
                return self._about()
            case m.Data() if len(request.data) <= m.CHUNK_BYTES:
                return request
            case m.Speed():
                return m.Done()
            case m.Leave():
                shutil.rmtree(self._outbox, ignore_errors=True)
                return m.Done()
            case m.Unlock():
                return self._unlock(request.pin)
            case m.Offer() | m.Write() | m.Check() | m.Install():
                return self._receiver.answer(request) if self._unlocked else self._ask_for_pin()
            case m.Pack():
                self._say_busy()
                self._user.on_monitor(lambda watch: watch.flush())
                chore = PackHistory(self._user.daemon.config.state, str(self._outbox), request.waveform)
                return have_done(chore, m.Piece, self._say_busy)
            case m.Read():
                return self._read(request)
        raise InputError("the box does not know this request. Use the same gearwatch at both ends.")

    def _about(self) -> m.About:
        machine = self._user.daemon.machine.name[:100]
        if not (updates := Updates.of(self._user.daemon)):
            return m.About(m.VERSION, "", machine, "")
        slots, record = updates.slots, updates.slots.record
        trial = record.trial.sequence if record.trial else None
        return m.About(
            m.VERSION, slots.box(), machine, updates.running, slots.sequence, trial, record.outcome
        )

    def _ask_for_pin(self) -> m.Refused:
        self._gate.check_open()
        return m.Refused("an update needs the site PIN.", "unlock")

    def _unlock(self, pin: str) -> m.Done:
        self._say_busy()
        self._unlocked = self._gate.admits(pin)
        if not self._unlocked:
            self._user.on_monitor(lambda watch: watch.log("access", f"wrong PIN {self._user.terminal.place}"))
            raise InputError("wrong PIN.")
        return m.Done()

    def _read(self, request: m.Read) -> m.Data:
        try:
            with (self._outbox / request.digest).open("rb") as file:
                file.seek(request.offset)
                return m.Data(file.read(request.size))
        except FileNotFoundError as error:
            raise m.StartOverError from error

    def _say_busy(self) -> None:
        if self._is_closing():
            raise LeftError
        self._user.terminal.write(m.to_frame(self._number, m.Busy()))

    def _set_baud(self, baud: int) -> None:
        if self._port and self._port.baudrate != baud:
            time.sleep(_DRAIN_S)
            # At a rate that the port cannot do, nothing is heard, and silence brings the old one back.
            with suppress(ValueError):
                self._port.baudrate = baud
