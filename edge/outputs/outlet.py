"""Keeps a slow or dead output from holding up the monitor."""

import threading
from collections import deque
from typing import Protocol

from edge.status import Concern, Instrument, Status

_CLOSE_TIMEOUT_S = 2.0


class Output(Protocol):
    """The constructor opens the device, and raises `InputError` if it cannot."""

    name: str

    def show(self, status: Status) -> None:
        """May block, and may raise `OSError`. The next call tries again."""

    def close(self) -> None: ...


class Outlet:
    """Feeds one output from a thread of its own. When `backlog` statuses wait, the oldest is dropped."""

    def __init__(self, output: Output, backlog: int = 1) -> None:
        self._output = output
        self._waiting: deque[Status] = deque(maxlen=backlog)
        self._changed = threading.Condition()
        self._closing = False
        self.concern: Concern | None = None
        self._thread = threading.Thread(target=self._run, name=output.name, daemon=True)
        self._thread.start()

    def send(self, status: Status) -> None:
        with self._changed:
            self._waiting.append(status)
            self._changed.notify()

    def close(self) -> None:
        """Wait for what was sent, for as long as the output keeps taking it."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        left = None
        while self._thread.is_alive() and left != len(self._waiting):
            left = len(self._waiting)
            self._thread.join(_CLOSE_TIMEOUT_S)

    def _next(self) -> Status | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closing)
            if self._closing and self.concern and self._waiting:
                self._waiting = deque([self._waiting[-1]])
            return self._waiting.popleft() if self._waiting else None

    def _run(self) -> None:
        while status := self._next():
            try:
                self._output.show(status)
                self.concern = None
            except Exception as error:  # Whatever a driver raises, this thread must outlive it.
                self.concern = Concern(Instrument.MAINTENANCE, f"{self._output.name} fails: {error}")
        self._output.close()
