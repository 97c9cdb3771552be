"""A program's variables, as MATLAB and NumPy save them, sorted into signals and notes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.column import Column
from edge.errors import InputError
from edge.recordings.raw import SPECTRUM, Signal, refuse_width
from edge.recordings.signals import Contents, table
from edge.recordings.titles import titled


@dataclass(frozen=True)
class Stored:
    """An array that stays on disk until a part of it is asked for."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[tuple[slice, ...]], NDArray[Any]]


def contents_of(variables: Iterable[tuple[str, Any]]) -> Contents:
    signals: list[Signal] = []
    notes, complex_seen = [], False
    for name, value in variables:
        if not isinstance(value, Stored):
            array = np.asarray(value)
            value = Stored(array.shape, array.dtype, array.__getitem__)
        lengths = [length for length in value.shape if length != 1]
        complex_seen |= value.dtype.kind == "c"
        if not lengths and value.dtype.kind in "fiuU":
            notes.append(f"{name}: {np.asarray(value.read(())).item()}")
        elif 1 <= len(lengths) <= 2 and all(lengths) and value.dtype.kind in "fiu":
            signals += _signals(name, value)
            refuse_width(len(signals))
    if complex_seen and not signals:
        raise InputError(SPECTRUM)
    return Contents(signals, notes)


def _signals(name: str, array: Stored) -> list[Signal]:
    """Time runs along the longer side."""
    axis = int(np.argmax(array.shape))
    frames = array.shape[axis]
    width = int(np.prod(array.shape)) // frames
    refuse_width(width)

    def read(rows: slice) -> NDArray[Any]:
        return np.moveaxis(array.read((*[slice(None)] * axis, rows)), axis, 0).reshape(-1, width)

    whole = titled(name)
    columns = [replace(whole, name=name)]
    if width > 1:
        columns = [Column(name and f"{name}.{n}", whole.unit, number=n) for n in range(width)]
    return table(columns, frames, read, name or "array")
