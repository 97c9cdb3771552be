"""Finding recordings on disk: in a folder of labels, and from paths that were typed on Windows."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

from edge.errors import InputError
from edge.recordings.formats import is_recording

_NOTES = re.compile(r"(?:read[ _-]?me|notes?|licen[sc]e)(?:\.\w+)?", re.I)


def recordings_in(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """At any depth, in the order that a file manager shows: run2 comes before run10."""
    real = folder.resolve()
    for path in sorted(folder.iterdir(), key=_natural) if real not in above else ():
        if path.name.startswith((".", "~$", "__")) or _NOTES.fullmatch(path.name):
            continue
        if path.is_dir():
            yield from recordings_in(path, above | {real})
        elif is_recording(path):
            yield path


def _natural(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold()), path.name


class Finder:
    """The paths in one manifest."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self._meant: dict[Path, str] = {}

    def path(self, written: str) -> Path:
        """A file that cannot be found keeps its path, so that it fails alone when it is opened."""
        path = self._folder / written.replace("\\", "/")
        if os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a name that is too long)
            return path
        windows = PureWindowsPath(written)
        if not windows.drive:
            start = Path("/") if windows.root else self._folder
            return self._in_any_case(start, windows.parts[bool(windows.root) :]) or path
        # The folder was copied from a drive. The longest end of the path that is found here is the file.
        for first in range(1, len(windows.parts)):
            if found := self._in_any_case(self._folder, windows.parts[first:]):
                other = self._meant.setdefault(found, written)
                if PureWindowsPath(other) != windows:
                    raise InputError(f"both {other} and {written} would be {found}. Use relative paths.")
                return found
        return path

    def _in_any_case(self, place: Path, parts: Sequence[str]) -> Path | None:
        for part in parts:
            names = [part] if part == ".." else self._listing(place).get(_folded(part), [])
            if part not in names and len(names) > 1:
                raise InputError(
                    f"{part!r} could be {' or '.join(sorted(names))}. Write it in the right case."
                )
            if not names:
                return None
            place /= part if part in names else names[0]
        return place

    def _listing(self, place: Path) -> dict[str, list[str]]:
        if place not in self._listings:
            self._listings[place] = defaultdict(list)
            for path in place.glob("*"):
                self._listings[place][_folded(path.name)].append(path.name)
        return self._listings[place]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.casefold())
