"""Lossless packing of what is pulled. The first byte says how a piece is packed."""

import bz2
import hashlib
import io
import zlib
from collections.abc import Sequence

import msgspec
import numpy as np
import soundfile
from numpy.typing import NDArray

from edge.arrays import Float32

_PLAIN, _CAPTURE = b"p", b"c"
_COUNTS = 2**23
_ANY_RATE_HZ = 48_000


class _Row(msgspec.Struct, array_like=True):
    g_per_count: float | None
    """With it, `data` is FLAC of the ADC's counts. Without, the floats' bytes sorted by weight, deflated."""
    data: bytes


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def pack_plain(content: bytes) -> bytes:
    return _PLAIN + bz2.compress(content)


def pack_capture(samples: bytes, scales: Sequence[float]) -> bytes:
    """`scales` holds each row's value at the ADC's full scale."""
    rows = np.frombuffer(samples, "<f4").reshape(len(scales), -1)
    return _CAPTURE + msgspec.msgpack.encode(list(map(_pack_row, rows, scales)))


def unpack(packed: bytes) -> bytes | None:
    """None for what was never packed here."""
    try:
        if packed.startswith(_CAPTURE):
            return b"".join(map(_unpack_row, msgspec.msgpack.decode(packed[1:], type=list[_Row])))
        return bz2.decompress(packed[1:])
    except (ValueError, OSError, zlib.error, msgspec.DecodeError, soundfile.LibsndfileError):
        return None


def _pack_row(row: Float32, scale: float) -> _Row:
    step = np.float32(scale / _COUNTS)
    with np.errstate(all="ignore"):
        counts = np.clip(np.rint(row.astype(np.float64) / step), -_COUNTS, _COUNTS - 1).astype(np.int32)
    if _values(counts, float(step)) == row.tobytes():
        flac = io.BytesIO()
        soundfile.write(flac, counts << 8, _ANY_RATE_HZ, "PCM_24", format="FLAC", compression_level=1.0)
        return _Row(float(step), flac.getvalue())
    planes, deflate = row.view(np.uint8).reshape(-1, 4).T, zlib.compressobj()
    # A flush starts new code tables, as each byte of a float has statistics of its own.
    data = b"".join(deflate.compress(each.tobytes()) + deflate.flush(zlib.Z_SYNC_FLUSH) for each in planes)
    return _Row(None, data + deflate.flush())


def _unpack_row(row: _Row) -> bytes:
    if row.g_per_count is None:
        return np.frombuffer(zlib.decompress(row.data), np.uint8).reshape(4, -1).T.tobytes()
    return _values(soundfile.read(io.BytesIO(row.data), dtype="int32")[0] >> 8, row.g_per_count)


def _values(counts: NDArray[np.int32], step: float) -> bytes:
    return bytes((counts.astype("<f4") * np.float32(step)).data)
