"""The box's side of a push: take an update in, have it checked, and switch."""

import shutil
import threading
from collections.abc import Callable
from pathlib import Path

from edge.console.dialogue import Dialogue
from edge.errors import InputError
from edge.link.chores import Stage, Verify, have_done
from edge.link.messages import (
    Check,
    Checked,
    Done,
    Install,
    Message,
    Offer,
    Received,
    StartOverError,
    Write,
    shortened,
)
from edge.status import Instrument
from edge.storage.journal import LOW_DISK_BYTES
from edge.update.package import Header
from edge.update.running import Updates
from edge.update.slots import Slot, Staged

_ONE_AT_A_TIME = threading.Lock()
_MOST_WARNINGS, _WARNING_BYTES = 10, 360


class Receiver:
    """One for each stay in frames. What has been received lies on the disk, and outlasts it."""

    def __init__(self, user: Dialogue, meanwhile: Callable[[], None]) -> None:
        self._user, self._meanwhile = user, meanwhile
        self._header: Header | None = None
        self._staged: Staged | None = None
        self._has_turn = False

    def close(self) -> None:
        if self._has_turn:
            _ONE_AT_A_TIME.release()

    def answer(self, request: Offer | Write | Check | Install) -> Message:
        updates = Updates.of(self._user.daemon)
        if updates is None:
            raise InputError("this monitor takes no updates. Run it with `gearwatch monitor --config`.")
        try:
            if isinstance(request, Offer):
                return self._offer(updates, request.head)
            if not (header := self._header) or header.sequence != request.sequence:
                raise StartOverError
            if isinstance(request, Write):
                return _append(_body_path(updates, header), header, request)
            return (
                self._check(updates, header) if isinstance(request, Check) else self._install(updates, header)
            )
        except InputError as error:
            text = f"update refused {self._user.terminal.place}: {error}"
            self._user.on_monitor(lambda watch: watch.log("update", text))
            raise

    def _offer(self, updates: Updates, head: bytes) -> Received:
        self._header = self._staged = None
        self._has_turn = self._has_turn or _ONE_AT_A_TIME.acquire(blocking=False)
        if not self._has_turn or updates.slots.record.trial:
            raise InputError("another update is under way. Wait for it to end.")
        header = have_done(Verify(head, self._user.daemon.config.update_key), Header, self._meanwhile)
        _check_address(header, updates, self._user.daemon.machine.name)
        body = _body_path(updates, header)
        for other in set(body.parent.glob("*.part")) - {body}:
            other.unlink()
        if shutil.disk_usage(body.parent).free < LOW_DISK_BYTES + 3 * header.body_bytes:
            raise InputError("the box's disk is too full for the update and the alarms. Free some space.")
        body.touch()
        self._header = header
        return Received(body.stat().st_size)

    def _check(self, updates: Updates, header: Header) -> Checked:
        slots, daemon, body = updates.slots, self._user.daemon, _body_path(updates, header)
        wiring = self._user.on_monitor(lambda watch: watch.capture.wiring if watch.capture else None)
        chore = Stage(
            header, str(body), str(slots.folder / slots.spare), daemon.config, [*slots.kept], wiring
        )
        self._staged = None
        try:
            self._staged = have_done(chore, Staged, self._meanwhile)
        except InputError:
            body.unlink()
            raise
        warnings = self._staged.warnings
        if daemon.status.instrument is Instrument.FAILURE:
            blind = f"the box is blind ({daemon.status.concerns[0].text})"
            warnings = [f"{blind}, and keeps an update only if it measures with it", *warnings]
        shown = [shortened(each, _WARNING_BYTES) for each in warnings[:_MOST_WARNINGS]]
        more = len(warnings) - len(shown)
        return Checked(self._staged.changes, shown + [f"and {more} more warnings"] * bool(more))

    def _install(self, updates: Updates, header: Header) -> Done:
        if not (staged := self._staged):
            raise StartOverError
        self._header = self._staged = None
        what = ", ".join(staged.changes) or "nothing"
        text = f"update {header.sequence} was sent {self._user.terminal.place}; it changes {what}"
        slot = Slot(updates.slots.spare, header.sequence, staged.digest)
        updates.switch_to(slot, "; ".join([text, *staged.warnings]))
        return Done()


def _check_address(header: Header, updates: Updates, machine: str) -> None:
    cure = "Make an update for this box."
    if header.box is not None and header.box != (box := updates.slots.box()):
        raise InputError(f"the update is for box {header.box}, and this is {box}. {cure}")
    if header.box is None and header.machine != machine:
        raise InputError(f"the update is for machine {header.machine!r}, and this is {machine!r}. {cure}")
    if header.sequence <= updates.slots.sequence:
        raise InputError(
            f"update {header.sequence} is no newer than {updates.slots.sequence}, which the box has had. "
            "Sign it again on a computer whose clock is right, or push it over the cable."
        )


def _body_path(updates: Updates, header: Header) -> Path:
    return updates.slots.folder / f"{header.body_sha256}.part"


def _append(path: Path, header: Header, request: Write) -> Received:
    with path.open("ab") as file:
        if file.tell() == request.offset:
            file.write(request.data[: max(header.body_bytes - request.offset, 0)])
        return Received(file.tell())
