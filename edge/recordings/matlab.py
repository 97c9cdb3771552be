"""MATLAB v5 files, through SciPy. They are read on the desktop only."""

import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.column import Column
from edge.errors import InputError
from edge.recordings.raw import Header


class MatlabFile:
    """The file's longest vectors are its signals. Shorter ones, such as settings, are passed over."""

    def __init__(self, path: Path) -> None:
        from scipy.io.matlab import MatReadError, loadmat

        try:
            signals = dict(_signals("", loadmat(path, simplify_cells=True)))
        except NotImplementedError as error:
            raise InputError("a MATLAB v7.3 file. Save it with `save -v7`.") from error
        except (MatReadError, OSError, ValueError, TypeError, IndexError, zlib.error) as error:
            raise InputError(f"not a readable MATLAB file ({error}). Copy it again.") from error
        if not signals:
            raise InputError("it holds no vector of real numbers. Save the waveform in it.")
        frames = max(map(len, signals.values()))
        signals = {name: values for name, values in signals.items() if len(values) == frames}
        self._frames = np.column_stack(list(signals.values())).astype(np.float32)
        self.header = Header(tuple(map(Column, signals)), frames, rate_hz=None)

    def blocks(self, frames: int) -> Iterator[NDArray[Any]]:
        for start in range(0, len(self._frames), frames):
            yield self._frames[start : start + frames]


def _signals(prefix: str, variables: Mapping[str, Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _signals(f"{prefix}{name}.", value)
        elif isinstance(value, np.ndarray) and value.dtype.kind in "fiu" and value.size:
            if value.ndim == 1:
                yield prefix + name, value
            elif value.ndim == 2:
                rows = value.T if value.shape[0] >= value.shape[1] else value
                yield from ((f"{prefix}{name}.{number}", row) for number, row in enumerate(rows))
