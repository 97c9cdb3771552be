"""MATLAB files: up to v7 through SciPy, which loads them whole, and v7.3 through h5py, which streams."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from edge.recordings.raw import refuse_size
from edge.recordings.signals import Contents
from edge.recordings.variables import Stored, contents_of

MOST_BYTES = 4 * 10**9
_DEEPEST = 8


def read(path: Path) -> Contents:
    with path.open("rb") as file:
        start = file.read(520)
    if b"\x89HDF" in (start[:4], start[512:516]):
        import h5py

        return contents_of(_stored("", h5py.File(path, "r", locking=False), _DEEPEST))
    from scipy.io import loadmat

    refuse_size(path.stat().st_size, MOST_BYTES)
    variables = loadmat(str(path), simplify_cells=True)
    return contents_of(_loaded("", {name: each for name, each in variables.items() if name[:2] != "__"}))


def _loaded(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Structs and cells are entered with a dot."""
    if isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        value = dict(enumerate(value if isinstance(value, list) else value.ravel()))
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _loaded(_join(name, key), each)
    else:
        yield name, value


def _stored(name: str, item: Any, depth: int) -> Iterator[tuple[str, Any]]:
    import h5py

    if not depth or item.attrs.get("MATLAB_empty") or "MATLAB_sparse" in item.attrs:
        return
    if isinstance(item, h5py.Group):
        for key in item:
            if not key.startswith("#") and isinstance(item.get(key, getlink=True), h5py.HardLink):
                yield from _stored(_join(name, key), item[key], depth - 1)
    elif not isinstance(item, h5py.Dataset) or item.external or item.is_virtual:
        return  # MATLAB never points into other files.
    elif item.dtype == h5py.ref_dtype:
        # A struct array is a group with an array of references for each field.
        struct, _, field = (name, "", "") if "MATLAB_class" in item.attrs else name.rpartition(".")
        for number, reference in enumerate(item[()].ravel()):
            inner = _join(struct, number) + (f".{field}" if field else "")
            yield from _stored(inner, item.file[reference], depth - 1)
    elif item.attrs.get("MATLAB_class") in (b"char", "char"):
        if math.prod(item.shape) < 1000:
            yield name, "".join(map(chr, item[()].ravel()))
    elif "MATLAB_object_decode" not in item.attrs:
        dtype = np.dtype(complex) if item.dtype.names == ("real", "imag") else item.dtype
        yield name, Stored(item.shape, dtype, item.__getitem__)


def _join(name: str, key: object) -> str:
    return f"{name}.{key}" if name else str(key)
