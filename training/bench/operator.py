"""The person at the rig. Nothing here blocks, because the rig stays under guard while they read and type."""

import os
import queue
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Protocol

import click

from edge.text import printable
from training.bench.errors import Trip

# Ctrl-Z is among them, as it would leave the motor running with nothing watching.
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGBREAK")


class Operator(Protocol):
    interruptions: list[str]
    """Each request to stop, so far."""

    def say(self, text: str) -> None: ...

    def shout(self, text: str) -> None: ...

    def ask(self, text: str, word: str | None) -> None:
        """`word` is the only answer that lets the run go on, where there is just one."""

    def answer(self) -> str | None:
        """The next line typed since `ask`, if any. Raises `Trip` where none can come."""


class Terminal:
    """Writes to standard error and the log from a thread, as a paused terminal would block the writer."""

    def __init__(self, log: Path, *, unattended: bool) -> None:
        self.interruptions: list[str] = []
        self._log, self._unattended = log, unattended
        self._writer = ThreadPoolExecutor(1, "bench terminal")
        self._lines = queue.SimpleQueue[str]()
        self._closed = threading.Event()
        if not unattended:
            threading.Thread(target=self._listen, name="bench keyboard", daemon=True).start()

    def say(self, text: str) -> None:
        self._write(text, printable(text) + "\n")

    def shout(self, text: str) -> None:
        banner = f"{'!' * 78}\n{printable(text)}\n{'!' * 78}"
        self._write(text, "\a\n" + click.style(banner, fg="red", bold=True) + "\n")

    def ask(self, text: str, word: str | None) -> None:
        if self._unattended:
            if word is None:
                raise Trip(f"nobody is there to answer: {text}")
            self._lines.put(word)
            return
        # What was typed ahead was not an answer to this.
        while not self._lines.empty():
            self._lines.get()
        self._write(text, click.style(printable(text), bold=True) + " ")

    def answer(self) -> str | None:
        closed = self._closed.is_set()
        if self._lines.empty():
            if closed:
                raise Trip("standard input is closed, so nobody can answer")
            return None
        line = self._lines.get()
        self._write(f"typed: {line}", "")
        return line

    def close(self) -> None:
        self._writer.shutdown()

    def _write(self, text: str, shown: str) -> None:
        self._writer.submit(self._show, f"{datetime.now():%Y-%m-%d %H:%M:%S} {printable(text)}\n", shown)

    def _show(self, logged: str, shown: str) -> None:
        with suppress(OSError):
            click.echo(shown, nl=False, err=True)
        with self._log.open("a", encoding="utf-8") as log:
            log.write(logged)

    def _listen(self) -> None:
        # Not through `sys.stdin`, whose lock this thread would still hold when Python exits.
        with suppress(OSError), os.fdopen(0, "rb", buffering=0, closefd=False) as keyboard:
            for line in keyboard:
                self._lines.put(line.decode(errors="replace").strip())
        self._closed.set()


@contextmanager
def catching_signals(operator: Operator) -> Iterator[None]:
    """A signal only leaves a note. An exception could cut a command, or the stop sequence, in half."""

    def note(number: int, _frame: object) -> None:
        operator.interruptions.append("Ctrl-C" if number == signal.SIGINT else signal.Signals(number).name)

    numbers = [getattr(signal, name) for name in _STOP_SIGNALS if hasattr(signal, name)]
    before = [signal.signal(number, note) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
