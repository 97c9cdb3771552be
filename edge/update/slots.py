"""Two slots in the state folder, and the record that says which one runs.

Nothing is written to a slot that the record names, and the record is replaced in one step. So a power cut
leaves either release whole, and the installed files, which no update touches, stand behind both.
"""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from edge.config import Config, read_config
from edge.errors import InputError
from edge.storage.files import replace_file, sync_folder
from edge.update.release import (
    INSTALLED_ONLY,
    ISSUED_NAME,
    SETTINGS_NAME,
    Release,
    digest_of,
    portable,
)

FORMAT_VERSION = 1
FOLDER_NAME = "updates"
TRIAL_STARTS = 2
"""One unexplained end may be a power cut. A second is taken for the update's fault."""
FAILED_STARTS = 6
"""An error at the start may be a device that is late. After so many, the installed files stand in."""

_RECORD_NAME = "record.json"
_LONGEST_TEXT = 600


class Slot(msgspec.Struct, frozen=True):
    name: Literal["a", "b"]
    sequence: int
    digest: str


class Staged(msgspec.Struct, frozen=True):
    """What has been put into the spare slot."""

    digest: str
    changes: list[str]
    warnings: list[str]


class Outcome(msgspec.Struct, frozen=True):
    sequence: int
    installed: bool
    text: str


class Record(msgspec.Struct, frozen=True):
    format_version: int = FORMAT_VERSION
    sequence: int = 0
    """Of the newest update that was ever kept."""
    installation: str = ""
    """The digest of the installed files that the slots came after."""
    active: Slot | None = None
    trial: Slot | None = None
    trial_starts: int = 0
    failed_starts: int = 0
    outcome: Outcome | None = None


@dataclass(frozen=True)
class Choice:
    config: Config
    slot: Slot | None = None
    """None: the installed files."""
    on_trial: bool = False
    trouble: str = ""
    """Why the installed files stand in for an update."""


class Slots:
    def __init__(self, installed: Config, also_kept: tuple[str, ...] = ()) -> None:
        """No update changes the settings named in `also_kept` either. Nothing is written yet."""
        self.installed = installed
        self.folder = Path(installed.state) / FOLDER_NAME
        self.kept: dict[str, Any] = {name: getattr(installed, name) for name in (*INSTALLED_ONLY, *also_kept)}
        self.news: list[str] = []
        """For the log of the next monitor that starts."""
        self._trouble = ""
        self.record = self._read_record()
        self._issued, installation = _installation(installed)
        self._installation = installation or self.record.installation

    @property
    def sequence(self) -> int:
        """An update must be newer than the last one, and than the kit."""
        return max(self.record.sequence, self._issued)

    @property
    def spare(self) -> Literal["a", "b"]:
        return "b" if self.record.active and self.record.active.name == "a" else "a"

    def box(self) -> str:
        """A name for this box alone, drawn when it is first asked for."""
        path = self.folder / "box.txt"
        try:
            if not path.exists():
                replace_file(path, secrets.token_hex(4).encode())
            return path.read_text("ascii", "replace")[:8]
        except OSError:
            return ""

    def settled(self) -> Choice:
        """What runs when nothing is on trial."""
        slot = self.record.active
        if slot is None or self._superseded:
            return Choice(self.installed, trouble=self._trouble)
        try:
            return Choice(self._config_of(slot), slot)
        except InputError as error:
            return Choice(self.installed, trouble=str(error))

    def choose(self) -> Choice:
        """What to start now. A trial is counted before it starts, as it may never come back."""
        record = self.record
        if record.trial and not self._superseded:
            try:
                if record.trial_starts >= TRIAL_STARTS:
                    raise InputError(f"the monitor ended {TRIAL_STARTS} times before it had measured")
                config = self._config_of(record.trial)
                self._write(trial_starts=record.trial_starts + 1)
                return Choice(config, record.trial, on_trial=True)
            except (InputError, OSError) as error:
                self._fall_back(str(error))
        return self.settled()

    def started(self, choice: Choice) -> None:
        """`choice` has come up. Only now do new installed files displace an update: they may hold a slip."""
        if self._superseded:
            self.news.append("the installed files have changed, and replace the updates before them")
            self._note(active=None, trial=None, outcome=None, failed_starts=0)
        elif choice.slot and self.record.failed_starts:
            self._note(failed_starts=0)

    def failed(self, choice: Choice, why: str) -> Choice | None:
        """What to start in place of `choice`, if anything."""
        if choice.on_trial:
            self._fall_back(why)
            return self.settled()
        if choice.slot is None:
            return None
        if self.record.failed_starts + 1 >= FAILED_STARTS:
            return Choice(self.installed, trouble=f"the last update does not start: {why}")
        self._note(failed_starts=self.record.failed_starts + 1)
        return None

    def begin_trial(self, slot: Slot) -> None:
        active = None if self._superseded else self.record.active
        self._write(active=active, trial=slot, trial_starts=0, outcome=None, installation=self._installation)
        self._trouble = ""

    def keep(self, slot: Slot, text: str) -> None:
        outcome = Outcome(slot.sequence, True, text[:_LONGEST_TEXT])
        self._write(active=slot, trial=None, sequence=slot.sequence, failed_starts=0, outcome=outcome)

    @property
    def _superseded(self) -> bool:
        record = self.record
        return bool(record.active or record.trial) and record.installation != self._installation

    def _fall_back(self, why: str) -> None:
        assert self.record.trial
        sequence = self.record.trial.sequence
        text = f"update {sequence} failed, and the version before it runs: {why}"[:_LONGEST_TEXT]
        self.news.append(text)
        self._note(trial=None, outcome=Outcome(sequence, False, text))

    def _config_of(self, slot: Slot) -> Config:
        folder = self.folder / slot.name
        with suppress(OSError):
            if digest_of({path.name: path.read_bytes() for path in folder.iterdir()}) == slot.digest:
                return read_config(folder / SETTINGS_NAME).changed(**self.kept)
        raise InputError(f"the files of update {slot.sequence} are damaged")

    def _read_record(self) -> Record:
        try:
            record = msgspec.json.decode((self.folder / _RECORD_NAME).read_bytes(), type=Record)
        except (FileNotFoundError, NotADirectoryError):
            return Record()
        except (OSError, msgspec.DecodeError, UnicodeDecodeError):
            self._trouble = "the record of updates cannot be read"
            return Record()
        if record.format_version > FORMAT_VERSION:
            self._trouble = "the record of updates is from a newer gearwatch"
            return Record()
        return record

    def _write(self, **changes: Any) -> None:
        record = replace(self.record, **changes)
        replace_file(self.folder / _RECORD_NAME, msgspec.json.encode(record))
        self.record = record

    def _note(self, **changes: Any) -> None:
        """A change that holds for this run even where the disk takes nothing."""
        self.record = replace(self.record, **changes)
        with suppress(OSError):
            self._write()


def fill_slot(folder: Path, files: Mapping[str, bytes]) -> str:
    """Returns the slot's digest."""
    folder.mkdir(exist_ok=True)
    for path in folder.iterdir():
        path.unlink()
    for name, content in files.items():
        replace_file(folder / name, content)
    sync_folder(folder.parent)
    sync_folder(folder.parent.parent)
    return digest_of(files)


def _installation(installed: Config) -> tuple[int, str]:
    """When the kit was written, and a digest of what an update would replace; empty if that is unreadable."""
    issued = 0
    with suppress(OSError, ValueError):
        issued = int(Path(installed.machine).with_name(ISSUED_NAME).read_bytes())
    with suppress(OSError, InputError):
        return issued, digest_of(Release.read(portable(installed)).files() | {ISSUED_NAME: b"%d" % issued})
    return issued, ""
