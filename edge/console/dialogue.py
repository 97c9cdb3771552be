"""One person at one terminal: showing, asking, paging, and the PIN."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import TimeoutError as FutureTimeoutError
from typing import TypeVar

from edge.console.layout import HEIGHT, ascii_text, wrap
from edge.console.line_editor import LONGEST_LINE, Echo, Key, LineEditor
from edge.console.pin import Gate
from edge.console.terminal import Terminal
from edge.daemon import Daemon
from edge.errors import InputError
from edge.watch import Watch

UNLOCKED_S = 300.0
ANSWER_TIMEOUT_S = 120.0
_MONITOR_TIMEOUT_S = 30.0
_FLOOD_BYTES = 1024
_BUSY_SHARE = 0.2

T = TypeVar("T")


class CancelledError(Exception):
    """Ctrl-C, or no answer in time."""


class LeftError(Exception):
    """The person has ended the session, or the console is closing."""


class Dialogue:
    def __init__(self, terminal: Terminal, daemon: Daemon, gate: Gate, closing: Callable[[], bool]) -> None:
        self.terminal, self.daemon = terminal, daemon
        self.gate, self.closing = gate, closing
        self.paged, self.scripted = True, False
        self._editor = LineEditor()
        self._typed: Iterator[Echo | Key | str] = iter(())
        self._unlocked_until_s = 0.0
        self._cpu_s = time.thread_time()

    @property
    def unlocked(self) -> bool:
        return time.monotonic() < self._unlocked_until_s

    def say(self, *paragraphs: str) -> None:
        self.show(line for paragraph in paragraphs for line in wrap(paragraph))

    def show(self, lines: Iterable[str]) -> None:
        self.terminal.write("".join(f"{ascii_text(line).rstrip()}\r\n" for line in lines).encode())

    def page(self, lines: Iterable[str]) -> None:
        for number, line in enumerate(lines):
            full = self.paged and number and number % (HEIGHT - 2) == 0
            if full and self.ask("-- Enter: more, q Enter: stop -- "):
                return
            self.show([line])

    def ask(self, prompt: str, *, secret: bool = False, timeout_s: float = ANSWER_TIMEOUT_S) -> str:
        self.terminal.write(prompt.encode())
        self._editor.secret = secret
        deadline_s = time.monotonic() + timeout_s
        while time.monotonic() < deadline_s:
            typed = self._next()
            if isinstance(typed, str):
                return typed
            if typed is Key.TOO_LONG:
                raise InputError(f"that line is over {LONGEST_LINE} characters, and was ignored.")
            if typed is Key.END:
                raise LeftError
            if typed is Key.INTERRUPT:
                break
        self._editor.clear()
        raise CancelledError

    def confirm(self, warning: str) -> None:
        self.say(warning)
        if self.ask("Type yes to go on: ").lower() != "yes":
            raise InputError("nothing was changed.")

    def key_pressed(self) -> bool:
        """Wait a moment for any key, and swallow it."""
        self._typed = iter(())
        pressed = any(self._editor.feed(self._read()))
        self._editor.clear()
        return pressed

    def unlock(self) -> None:
        if not self.unlocked:
            self.gate.check_open()
            if not self.gate.admits(self.ask("Site PIN: ", secret=True)):
                self.on_monitor(lambda watch: watch.log("access", f"wrong PIN {self.terminal.place}"))
                raise InputError("wrong PIN.")
        self._unlocked_until_s = time.monotonic() + UNLOCKED_S

    def lock(self) -> None:
        self._unlocked_until_s = 0.0

    def on_monitor(self, work: Callable[[Watch], T]) -> T:
        future = self.daemon.submit(work)
        try:
            return future.result(_MONITOR_TIMEOUT_S)
        except FutureTimeoutError as error:
            future.cancel()
            raise InputError("the monitor does not answer. Its watchdog will restart it.") from error

    def _next(self) -> Key | str | None:
        echo = b""
        for typed in self._typed:
            if not isinstance(typed, Echo):
                self.terminal.write(echo)
                return typed
            echo += typed.data
        self.terminal.write(echo)
        self._typed = self._editor.feed(self._read())
        return None

    def _read(self) -> bytes:
        if self.closing():
            raise LeftError
        data = self.terminal.read()
        busy_s, self._cpu_s = time.thread_time() - self._cpu_s, time.thread_time()
        if len(data) > _FLOOD_BYTES:
            # Nobody types or pastes this much. A NUL drops the line, as any noise does.
            return b"\0"
        if len(data) > LONGEST_LINE:
            # This thread shares the interpreter with the monitor, which must keep most of it.
            time.sleep(min(busy_s / _BUSY_SHARE, 1.0))
        return data
