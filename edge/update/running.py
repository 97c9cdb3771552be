"""Running the chosen release, trying a new one, and going back when it does not measure."""

import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress

from edge.config import Config
from edge.daemon import Daemon
from edge.errors import InputError
from edge.status import Concern, Instrument, Status
from edge.storage.store import lock_folder
from edge.update.slots import Choice, Slot, Slots

TRIAL_CAPTURES = 3
TRIAL_S = 45.0
BLIND_S = 8.0
"""Long enough for a sensor's bias to settle, and for a device to be opened a few times."""


class _SwitchError(Exception):
    """Leaves the loop without telling systemd that the service stops."""


class Updates:
    """A daemon's service: the release that it runs, and the way to the next."""

    def __init__(self, slots: Slots, choice: Choice, daemon: Daemon) -> None:
        self.slots, self.choice, self._daemon = slots, choice, daemon
        self._trying = choice.slot if choice.on_trial else None
        self._begun = self._up = self._switching = False
        self._began_s = self._seeing_s = time.monotonic()
        self._blind_captures = 0

    @classmethod
    def of(cls, daemon: Daemon) -> "Updates | None":
        return next((each for each in daemon.services if isinstance(each, cls)), None)

    @property
    def concerns(self) -> list[Concern]:
        text = f"the installed model and settings stand in until the next push: {self.choice.trouble}"
        return [Concern(Instrument.OFF_SPEC, text)] if self.choice.trouble else []

    @property
    def running(self) -> str:
        if self.choice.slot is None:
            return "the installed files"
        return f"update {self.choice.slot.sequence}" + ", on trial" * bool(self._trying)

    def switch_to(self, slot: Slot, text: str) -> None:
        """From any thread. `text` goes into the log."""
        self.slots.begin_trial(slot)
        self.slots.news.append(text)
        self._switching = True

    def mind(self, status: Status) -> bool:
        """For `Daemon.run`, which it ends only by raising."""
        watch = self._daemon.watch
        if not self._begun:
            self._begun = True
            if self._trying:
                watch.set_check("update on trial")
        if not self._up and (status.captures or status.instrument is Instrument.FAILURE):
            self._up = True
            self.slots.started(self.choice)
        if self._trying and self._has_passed(status):
            others = [each.text for each in status.concerns if each.instrument is not Instrument.CHECK]
            text = "; ".join([f"update {self._trying.sequence} runs", *others])
            self.slots.keep(self._trying, text)
            self.slots.news.append(f"update {self._trying.sequence} passed its trial")
            self._trying = None
            watch.set_check(None)
        switching = self._switching
        while self.slots.news:
            watch.log("update", self.slots.news.pop(0))
            watch.flush()
        if switching:
            watch.set_check("update")
            raise _SwitchError("it switches to an update")
        return False

    def _has_passed(self, status: Status) -> bool:
        now_s = time.monotonic()
        if status.instrument is Instrument.FAILURE:
            self._blind_captures = status.captures
        elif status.captures - self._blind_captures >= TRIAL_CAPTURES:
            return True
        else:
            self._seeing_s = now_s
        if now_s - self._seeing_s > BLIND_S or now_s - self._began_s > TRIAL_S:
            raise InputError(status.concerns[0].text if status.concerns else "too few captures came")
        return False


def run_releases(slots: Slots, start: Callable[[Config], AbstractContextManager[Daemon]]) -> None:
    """Until the daemon is stopped, or fails with nothing left to go back to."""
    with ExitStack() as stack:
        # The state's own lock is free between two releases. A read-only disk must not stop monitoring.
        with suppress(OSError):
            slots.folder.mkdir(parents=True, exist_ok=True)
            stack.callback(os.close, lock_folder(slots.folder))
        choice = slots.choose()
        while True:
            try:
                with start(choice.config) as daemon:
                    updates = Updates(slots, choice, daemon)
                    daemon.services.append(updates)
                    daemon.run(until=updates.mind)
                return
            except _SwitchError:
                choice = slots.choose()
            except Exception as error:  # Whatever an update breaks, the release before it must come back.
                if not (instead := slots.failed(choice, str(error) or repr(error))):
                    raise
                choice = instead
