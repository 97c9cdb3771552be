"""NumPy's .npy, which streams, and .npz, which is loaded whole. Pickled objects are never loaded."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.lib.format import open_memmap
from numpy.typing import NDArray

from edge.errors import InputError
from edge.recordings.raw import refuse_size
from edge.recordings.signals import Contents
from edge.recordings.variables import Stored, contents_of

MOST_BYTES = 4 * 10**9


def read(path: Path) -> Contents:
    try:
        return contents_of(_archived(path) if path.suffix.lower() == ".npz" else _mapped(path))
    except ValueError as error:
        if "object" not in str(error).lower():
            raise
        raise InputError("it holds Python objects, which could run code. Save plain arrays.") from error


def _archived(path: Path) -> Iterator[tuple[str, Any]]:
    with ZipFile(path) as packed:
        refuse_size(sum(member.file_size for member in packed.infolist()), MOST_BYTES)
    with np.load(path, allow_pickle=False) as archive:
        for name, array in archive.items():
            fields = array.dtype.names
            yield from ((f"{name}.{field}", array[field]) for field in fields) if fields else [(name, array)]


def _mapped(path: Path) -> Iterator[tuple[str, Stored]]:
    def mapped(field: str) -> NDArray[Any]:
        array: NDArray[Any] = open_memmap(path, "r")  # type: ignore[no-untyped-call,unused-ignore]
        return array[field] if field else array

    def stored(field: str) -> Stored:
        # A map that stayed open would keep every page that was read in this process's memory.
        return Stored(mapped(field).shape, mapped(field).dtype, lambda part: np.array(mapped(field)[part]))

    return ((field, stored(field)) for field in mapped("").dtype.names or ("",))
