"""Writing on a thread of its own, so that a slow, full or dying card never holds up the monitor."""

import threading
import time
from collections.abc import Callable

_RETRY_S = 5.0
_STUCK_S = 60.0


class Writer:
    """Calls `flush` after each `wake`, and again every few seconds for as long as it fails."""

    def __init__(
        self, name: str, flush: Callable[[], None], finish: Callable[[], None] = lambda: None
    ) -> None:
        self.name, self._flush, self._finish = name, flush, finish
        self._changed = threading.Condition()
        self._asked = self._done = 0
        self._closing = False
        self._busy_since_s: float | None = None
        self._error: str | None = None
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    @property
    def trouble(self) -> str | None:
        since_s = self._busy_since_s
        return (
            "the disk does not answer" if since_s and time.monotonic() - since_s > _STUCK_S else self._error
        )

    def wake(self) -> None:
        with self._changed:
            self._asked += 1
            self._changed.notify_all()

    def wait(self, timeout_s: float) -> None:
        """Until what was asked for so far has been tried."""
        with self._changed:
            asked = self._asked
            self._changed.wait_for(lambda: self._done >= asked, timeout_s)

    def close(self, timeout_s: float) -> None:
        self._closing = True
        self.wake()
        self._thread.join(timeout_s)

    def _run(self) -> None:
        closing = False
        while not closing:
            with self._changed:
                self._changed.wait_for(lambda: self._asked > self._done, _RETRY_S if self._error else None)
                asked, closing = self._asked, self._closing
            self._busy_since_s = time.monotonic()
            try:
                self._flush()
                self._error = None
            except Exception as error:  # Whatever the disk does, the next try must still happen.
                self._error = str(getattr(error, "strerror", None) or error)
            self._busy_since_s = None
            with self._changed:
                self._done = asked
                self._changed.notify_all()
        self._finish()
