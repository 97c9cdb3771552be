"""CSV and other text, plain, zipped or gzipped. NumPy parses it once, into a temporary file."""

import gzip
import io
import math
import tempfile
import warnings
import weakref
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from edge.arrays import Float64
from edge.errors import InputError
from edge.recordings.formats import is_text
from edge.recordings.raw import refuse_size
from edge.recordings.signals import Contents, table
from edge.recordings.text_layout import Kind, Layout, cells_of, clock_s, find_layout, is_comment, kind_of

MOST_BYTES = 20 * 10**9
"""Unpacked."""
_LONGEST_LINE = 2**16
_CHUNK_CHARS = 2**19
_LAYOUT_LINES = 1000
_IN_MEMORY_BYTES = 2**25
_DAY_S = 86400


def read(path: Path) -> Contents:
    spool = _Spool()
    with _opened(path) as text:
        chunks = _chunks(text)
        start = "".join(islice(chunks, 2))
        if "\0" in start[:_LAYOUT_LINES]:
            raise InputError("not UTF-8 text. Save it as CSV UTF-8, or give it the ending of its own format.")
        lines = start.split("\n")
        layout = find_layout(lines[:_LAYOUT_LINES])
        parser = _Parser(layout)
        for chunk in chain(["\n".join(lines[layout.first_row :])], chunks):
            spool.add(parser.parse(chunk))
    return Contents(table(layout.columns, spool.frames, spool.rows), layout.notes)


@contextmanager
def _opened(path: Path) -> Iterator[IO[str]]:
    refuse_size(path.stat().st_size, MOST_BYTES)
    with ExitStack() as stack:
        stream: Any
        if path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            stream = archive.open(_only_member(archive))
        else:
            stream = gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # noqa: SIM115
        yield stack.enter_context(io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace"))


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if len(members) != 1 or not is_text(PurePosixPath(members[0].filename)):
        names = ", ".join(member.filename for member in members[:3]) + (" and more" if members[3:] else "")
        raise InputError(f"it holds {names or 'nothing'}, and not one text file. Unpack it.")
    refuse_size(members[0].file_size, MOST_BYTES)
    return members[0]


def _chunks(text: IO[str]) -> Iterator[str]:
    """Whole lines."""
    total = 0
    while chunk := text.read(_CHUNK_CHARS):
        rest = text.readline(_LONGEST_LINE)
        if len(rest) == _LONGEST_LINE or "\n" not in chunk[:_LONGEST_LINE].ljust(_LONGEST_LINE, "\n"):
            raise InputError(
                f"it has a line of over {_LONGEST_LINE} characters. Save it with a row for each sample."
            )
        total += len(chunk) + len(rest)
        refuse_size(total, MOST_BYTES)
        yield chunk + rest


class _Spool:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.frames = self._width = 0

    def add(self, rows: Float64) -> None:
        self._file.write(rows.tobytes())
        self.frames, self._width = self.frames + len(rows), rows.shape[1]

    def rows(self, wanted: slice) -> Float64:
        self._file.seek(8 * self._width * wanted.start)
        content = self._file.read(8 * self._width * (wanted.stop - wanted.start))
        return np.frombuffer(content).reshape(-1, self._width)


def _points_in_quotes(chunk: str) -> str:
    """Where commas part the cells too, the decimal ones are those in quotes."""
    parts = chunk.split('"')
    parts[1::2] = [part.replace(",", ".") for part in parts[1::2]]
    return '"'.join(parts)


class _Parser:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._places = [column.number or 0 for column in layout.columns]
        self._clocks: dict[Any, Any] = {n: clock_s for n in self._places if layout.kinds[n] is Kind.CLOCK}
        self._last_clocks_s: dict[int, float] = {}
        self._lines_before = layout.first_row
        self._footer = ""

    def parse(self, chunk: str) -> Float64:
        rows = None if self._footer else self._parse_clean(chunk)
        if rows is None:
            lines = enumerate(chunk.split("\n"), self._lines_before + 1)
            parsed = [row for number, line in lines if (row := self._parse_line(number, line))]
            rows = np.array(parsed, np.float64).reshape(-1, len(self._places))
        self._lines_before += chunk.count("\n")
        for place in self._clocks if len(rows) else ():
            times_s = rows[:, self._places.index(place)]
            before_s = self._last_clocks_s.get(place, times_s[0])
            times_s[:] = np.unwrap(np.append(before_s, times_s), period=_DAY_S)[1:]
            self._last_clocks_s[place] = times_s[-1]
        return rows

    def _parse_clean(self, chunk: str) -> Float64 | None:
        """None where some line needs a closer look."""
        layout = self._layout
        if layout.decimal_comma:
            if "." in chunk and set(layout.kinds) == {Kind.NUMBER}:
                return None
            chunk = _points_in_quotes(chunk) if layout.delimiter == "," else chunk.replace(",", ".")
        whole = len(self._places) == layout.width
        with suppress(ValueError), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "loadtxt: input contained no data")
            rows: Float64 = np.loadtxt(
                chunk.split("\n"),
                delimiter=layout.delimiter,
                usecols=None if whole else self._places,
                converters=self._clocks or None,
                comments=None,
                quotechar='"',
                ndmin=2,
            )
            # With `usecols`, NumPy does not notice a row that has too many cells.
            if (
                whole
                or not layout.delimiter
                or chunk.count(layout.delimiter) == len(rows) * (layout.width - 1)
            ):
                return rows if rows.shape[1] == len(self._places) else None
        return None

    def _parse_line(self, number: int, line: str) -> Sequence[float]:
        """Nothing for a blank row, a comment, or words after the last sample."""
        layout = self._layout
        cells = cells_of(line.strip("\x1a"), layout.delimiter)
        if not any(cells) or is_comment(line):
            return ()
        where = f"line {number}, {line.strip()[:60]!r},"
        if kind_of(cells[0]) is not layout.kinds[0] and not any(kind_of(c) is Kind.NUMBER for c in cells):
            self._footer = self._footer or where
            return ()
        if self._footer:
            raise InputError(f"{self._footer} is no row of numbers, but more follow. Split the file there.")
        if len(cells) <= self._places[-1]:
            raise InputError(
                f"{where} has too few cells, so the file may be truncated. Mend or delete that line."
            )
        if any(kind_of(cell) is Kind.NUMBER for cell in cells[max(layout.width, len(layout.kinds)) :]):
            raise InputError(f"{where} has more cells than the other rows. Mend or delete that line.")
        return [self._value(cells[place], place, where) for place in self._places]

    def _value(self, cell: str, place: int, where: str) -> float:
        if not cell:
            return math.nan
        right_mark = ("." if self._layout.decimal_comma else ",") not in cell or place in self._clocks
        if kind_of(cell) is not self._layout.kinds[place] or not right_mark:
            raise InputError(f"{where} has {cell!r}, which is no number like those above it. Mend that line.")
        return (
            clock_s(cell) if place in self._clocks else float(cell.replace(",", ".").replace("\u2212", "-"))
        )
