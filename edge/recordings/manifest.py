"""manifest.csv: a row per recording."""

import csv
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path

from edge.errors import InputError, naming
from edge.machine import Machine, find_machine
from edge.recordings.recording import Recording, open_recording

FILE_NAME = "manifest.csv"

_DELIMITERS = ",;\t"


@dataclass(frozen=True)
class Entry:
    file: str
    """As the user wrote it."""
    path: Path
    machine: Machine | None
    label: str | None = None
    speed_hz: float | None = None
    load: float | str | None = None
    time_s: float | None = None
    """Since 1970; a time without a zone counts as UTC."""
    cells: Mapping[str, str] = field(default_factory=dict)
    """The whole row, by lower-case column name."""

    def open(self) -> Recording:
        return open_recording(self.path, self.machine)


def read_manifest(path: Path, machine_path: Path | None = None) -> list[Entry]:
    machine = find_machine(path, machine_path)
    entries = []
    with naming(path):
        for line, cells in _rows(path):
            with naming(f"line {line}"):
                entries.append(_entry(cells, path.parent, machine))
        if not entries:
            raise InputError("it lists no recordings. Add a row for each.")
    return entries


def read_entries(paths: Iterable[Path], machine_path: Path | None = None) -> list[Entry]:
    """The recordings that a command line names, directly or through manifests."""
    entries = []
    for path in paths:
        if path.suffix.lower() == ".csv":
            entries += read_manifest(path, machine_path)
        else:
            entries.append(Entry(str(path), path, find_machine(path, machine_path)))
    return entries


def write_manifest(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    with path.open("x", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = file.readlines()
        start, delimiter, names = _find_header(lines)
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
        for row in reader:
            line, cells = start + reader.line_num, [cell.strip() for cell in row]
            if any(cells[len(names) :]):
                raise InputError(
                    f"line {line} has more cells than the header. Quote cells with {delimiter!r}."
                )
            if any(cells):
                cells += [""] * (len(names) - len(cells))
                yield line, {name: cell for name, cell in zip(names, cells, strict=False) if name}
    except OSError as error:
        raise InputError(f"{error.strerror}. Give the path of a {FILE_NAME}.") from error
    except UnicodeDecodeError as error:
        raise InputError("not UTF-8 text. Save it as CSV UTF-8.") from error
    except csv.Error as error:
        raise InputError(f"not readable as CSV ({error}). Check its quotes.") from error


def _find_header(lines: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's line number, delimiter and names. A spreadsheet may have put a title above it."""
    for number, line in enumerate(lines[:20], 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = ["_".join(cell.lower().split()) for cell in cells]
            if "file" in names:
                if repeated := [name for name in names if name and names.count(name) > 1]:
                    raise InputError(f"column {repeated[0]!r} is there twice. Rename one.")
                return number, delimiter, names
    raise InputError("no column is called `file`. Start with a header such as `file,label`.")


def _entry(cells: dict[str, str], folder: Path, machine: Machine | None) -> Entry:
    if not cells["file"]:
        raise InputError("the `file` cell is empty. Fill it in, or delete the row.")
    speed, load, time = (cells.get(name) for name in ("speed_hz", "load", "time"))
    return Entry(
        file=cells["file"],
        path=folder / cells["file"].replace("\\", "/"),
        machine=machine,
        label=cells.get("label") or None,
        speed_hz=_speed_hz(speed) if speed else None,
        load=_load(load) if load else None,
        time_s=_time_s(time) if time else None,
        cells=cells,
    )


def _number(text: str) -> float | None:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    whole, _, fraction = text.partition(",")
    if len(fraction) == 3 and whole.strip("-0"):
        raise InputError(f"the comma in {text!r} may mark decimals or thousands. Write it without a comma.")
    return number if math.isfinite(number) else None


def _speed_hz(text: str) -> float:
    speed_hz = _number(text)
    if speed_hz is None or speed_hz < 0:
        raise InputError(f"`speed_hz` is {text!r}. Give the shaft's turns per second as a plain number.")
    return speed_hz


def _load(text: str) -> float | str:
    number = _number(text)
    return text.casefold() if number is None else number


def _time_s(text: str) -> float:
    try:
        time = datetime.fromisoformat(text.replace("Z", "+00:00"))
    except ValueError as error:
        raise InputError(f"`time` is {text!r}. Write it as 2024-12-31T23:59:00.") from error
    return time.replace(tzinfo=time.tzinfo or timezone.utc).timestamp()
