"""The state folder: one monitor's latch, baseline and history."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from edge.diagnosis.alarm import Finding
from edge.diagnosis.evidence import Level
from edge.diagnosis.memory import Memory
from edge.errors import InputError
from edge.status import Concern, Instrument
from edge.storage.files import replace_file, unused_name
from edge.storage.journal import Journal
from edge.storage.latch import DamagedLatchError, read_latch, write_latch
from edge.storage.writer import Writer

LATCH_NAME = "latch.bin"
BASELINE_NAME = "baseline.bin"

_CLOSE_TIMEOUT_S = 10.0


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock: int | None = None
        # A folder that cannot be made shows as trouble with each write, and monitoring goes on.
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            self._lock = lock_folder(folder)
        try:
            self.memory = self._read_memory()
        except InputError:
            self._unlock()
            raise
        self._written_memory: Memory | None = None
        self._baseline: bytes | None = None
        self._written_baseline: bytes | None = None
        self._latch_writer = Writer("alarm latch", self._write_memory)
        self._baseline_writer = Writer("baseline", self._write_baseline)
        self.journal = Journal(folder)

    @property
    def concerns(self) -> list[Concern]:
        return [*self.write_concerns, *(Concern(Instrument.MAINTENANCE, text) for text in self.journal.notes)]

    @property
    def write_concerns(self) -> list[Concern]:
        writers = (self._latch_writer, self._baseline_writer, self.journal.writer)
        return [
            Concern(Instrument.MAINTENANCE, f"the {writer.name} cannot be stored in {self.folder}: {trouble}")
            for writer in writers
            if (trouble := writer.trouble)
        ]

    @property
    def has_baseline(self) -> bool:
        return (self.folder / BASELINE_NAME).exists()

    def read_baseline(self) -> bytes | None:
        try:
            return (self.folder / BASELINE_NAME).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def save(self, memory: Memory, baseline: bytes | None = None, *, wait_s: float = 0.0) -> None:
        """Write these and the journal, waiting at most `wait_s` for each of the latch and the journal."""
        self.memory = memory
        self._latch_writer.wake()
        self._latch_writer.wait(wait_s)
        if baseline:
            self._baseline = baseline
            self._baseline_writer.wake()
        self.journal.writer.wake()
        self.journal.writer.wait(wait_s)

    def retire_baseline(self) -> Path | None:
        """Keep the stored baseline under another name, before a new one is learned."""
        self._baseline_writer.wait(_CLOSE_TIMEOUT_S)
        self._baseline = self._written_baseline = None
        path = self.folder / BASELINE_NAME
        return path.rename(unused_name(path, "old")) if path.exists() else None

    def close(self) -> None:
        for writer in (self._latch_writer, self._baseline_writer, self.journal.writer):
            writer.close(_CLOSE_TIMEOUT_S)
        self._unlock()

    def _unlock(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
        self._lock = None

    def _read_memory(self) -> Memory:
        path = self.folder / LATCH_NAME
        try:
            return read_latch(path)
        except DamagedLatchError as error:
            with suppress(OSError):
                shutil.copyfile(path, path.with_suffix(".corrupt.bin"))
            reason = f"stored alarms are lost ({error}): check the events and the gearbox, then reset"
            return Memory(findings=(Finding("store/latch", Level.WARNING, reason),))

    def _write_memory(self) -> None:
        if (memory := self.memory) is not self._written_memory:
            write_latch(self.folder / LATCH_NAME, memory)
            self._written_memory = memory

    def _write_baseline(self) -> None:
        if (baseline := self._baseline) and baseline != self._written_baseline:
            replace_file(self.folder / BASELINE_NAME, baseline)
            self._written_baseline = baseline


def lock_folder(folder: Path) -> int:
    """The system frees this lock however the process ends."""
    if sys.platform == "win32":
        import msvcrt

        descriptor = os.open(folder / "lock", os.O_CREAT | os.O_RDWR)
    else:
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
    try:
        if sys.platform == "win32":
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(descriptor)
        raise InputError(
            f"{folder}: another monitor is using this state. Stop it, or use another folder."
        ) from error
    return descriptor
