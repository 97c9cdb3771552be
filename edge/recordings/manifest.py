"""manifest.csv: a row per recording."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from edge.errors import InputError, naming
from edge.machine import Machine, find_machine
from edge.recordings.cells import Cells
from edge.recordings.finding import Finder, recordings_in
from edge.recordings.formats import SUFFIXES, is_recording, is_text
from edge.recordings.raw import reading
from edge.recordings.recording import Recording, open_recording
from edge.text import encodable, no_formula

FILE_NAME = "manifest.csv"

MOST_BYTES = 200 * 10**6

_DELIMITERS = ",;\t|"
_TITLE_LINES = 20
_LOOKED_AT_CHARS = 2**15
_SPELLINGS = {"file_name": "file", "filename": "file", "speed_(hz)": "speed_hz", "speed_[hz]": "speed_hz"}
_FILE_HEADING = re.compile(r'(?:^|[,;\t|])[ "]*file(?:[ _]?name)?[ "]*(?:$|[,;\t|])', re.I)
_NAMES_A_FILE = re.compile(rf"\w\.(?:{'|'.join(suffix[1:] for suffix in SUFFIXES)})\b", re.I)
# IMS names its files like 2004.02.12.10.32.39, which is no number.
_ONLY_NUMBERS = re.compile(r'(?!.*\d\.\d+\.\d+\.\d)[-+\d\s.,;:/|"eETZ]+')
_PLAIN_NUMBER = re.compile(r"-?\d[\d.e+-]*")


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

    rate_hz: float | None = None
    """From the command line, as are `channels`."""
    channels: Sequence[str] | None = None

    def open(self) -> Recording:
        return open_recording(self.path, self.machine, self.rate_hz, self.channels)


def read_manifest(
    path: Path,
    machine_path: Path | None = None,
    rate_hz: float | None = None,
    channels: Sequence[str] | None = None,
) -> list[Entry]:
    """A folder stands for the manifest in it, or else for its recordings, labelled by their subfolders."""
    if path.is_dir() and (path / FILE_NAME).exists():
        path = path / FILE_NAME
    entries = _folder_entries(path, machine_path) if path.is_dir() else _listed_entries(path, machine_path)
    return (
        [replace(each, rate_hz=rate_hz, channels=channels) for each in entries]
        if rate_hz or channels
        else entries
    )


def read_entries(
    paths: Iterable[Path], machine_path: Path | None = None, rate_hz: float | None = None
) -> list[Entry]:
    """The recordings that a command line names, directly or through manifests and folders."""
    entries = []
    for path in paths:
        if path.is_dir() or is_manifest(path):
            entries += read_manifest(path, machine_path, rate_hz)
        else:
            entries.append(Entry(encodable(path), path, find_machine(path, machine_path), rate_hz=rate_hz))
    return entries


def is_manifest(path: Path) -> bool:
    """A text file whose rows name files, where a recording's rows hold numbers."""
    if not (is_text(path) and path.is_file()):
        return False
    if path.name.lower() == FILE_NAME:
        return True
    with naming(path), reading("a text file"), path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [
            line for line in file.read(_LOOKED_AT_CHARS).replace("\0", "").split("\n") if line.strip(" ,;\t")
        ]
    if 2 * sum(bool(_NAMES_A_FILE.search(line)) for line in lines[1:]) > len(lines) - 1 > 0:
        return True
    # An instrument's header may have a line that starts with `File` too.
    samples = sum(bool(_ONLY_NUMBERS.fullmatch(line)) for line in lines)
    return 2 * samples < len(lines) and any(_FILE_HEADING.search(line) for line in lines[:_TITLE_LINES])


def refuse_manifest(path: Path) -> None:
    if is_manifest(path):
        raise InputError(f"{path}: it is a manifest. Give one of the recordings that it lists.")


def write_manifest(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    with path.open("xb") as file:
        file.write(manifest_bytes(rows))


def manifest_bytes(rows: Sequence[Mapping[str, object]]) -> bytes:
    """A cell that a spreadsheet would run gets an apostrophe, which reading takes off again."""

    def cell(value: object) -> object:
        return no_formula(value) if isinstance(value, str) and not _PLAIN_NUMBER.fullmatch(value) else value

    names = list(dict.fromkeys(name for row in rows for name in row))
    text = io.StringIO()
    csv.writer(text).writerows([map(cell, names), *([cell(row.get(name)) for name in names] for row in rows)])
    return text.getvalue().encode()


def _listed_entries(path: Path, machine_path: Path | None) -> list[Entry]:
    machine, finder = find_machine(path, machine_path), Finder(path.parent)
    entries = []
    with naming(path):
        if is_recording(path) and not is_text(path):
            raise InputError(
                f"it is one recording. Give a {FILE_NAME}, or a folder with a subfolder per label."
            )
        rows = dict(_rows(path))
        values = Cells(list(rows.values()))
        for line, cells in rows.items():
            with naming(f"line {line}"):
                entries.append(_entry(cells, values, finder, machine))
        if not entries:
            raise InputError("it lists no recordings. Add a row for each.")
    return entries


def _folder_entries(folder: Path, machine_path: Path | None) -> list[Entry]:
    @cache
    def machine_in(place: Path) -> Machine | None:
        machine = find_machine(place / FILE_NAME, machine_path)
        return machine if machine or place == folder else machine_in(place.parent)

    entries = []
    for path in recordings_in(folder):
        if not is_manifest(path):
            relative = Path(encodable(path.relative_to(folder)))
            cells = {"file": relative.as_posix(), "label": relative.parts[0] if relative.parts[1:] else ""}
            entries.append(
                Entry(cells["file"], path, machine_in(path.parent), cells["label"] or None, cells=cells)
            )
    if not entries:
        raise InputError(
            f"{folder}: there are no recordings in it. Put them into a subfolder for each label."
        )
    return entries


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"it is over {MOST_BYTES // 10**6} MB, the limit for a manifest. Split it.")
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = file.readlines()
        start, delimiter, names = _find_header(lines)
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
        for row in reader:
            line, cells = (
                start + reader.line_num,
                [re.sub(r"^'(?=\s*[-=+@])", "", cell.strip()) for cell in row],
            )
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
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = ["_".join(cell.lower().split()) for cell in cells]
            names = [name if _SPELLINGS.get(name) in names else _SPELLINGS.get(name, name) for name in names]
            if "file" in names:
                if repeated := [name for name in names if name and names.count(name) > 1]:
                    raise InputError(f"column {repeated[0]!r} is there twice. Rename one.")
                return number, delimiter, names
    raise InputError("no column is called `file`. Start with a header such as `file,label`.")


def _entry(cells: dict[str, str], values: Cells, finder: Finder, machine: Machine | None) -> Entry:
    if not cells["file"]:
        raise InputError("the `file` cell is empty. Fill it in, or delete the row.")
    speed, load, time = (cells.get(name) for name in ("speed_hz", "load", "time"))
    return Entry(
        file=cells["file"],
        path=finder.path(cells["file"]),
        machine=machine,
        label=cells.get("label") or None,
        speed_hz=values.speed_hz(speed) if speed else None,
        load=values.load(load) if load else None,
        time_s=values.time_s(time) if time else None,
        cells=cells,
    )
