"""What a baseline has learned, and its stored form: a header, then checked and compressed MessagePack."""

import struct
import zlib
from dataclasses import dataclass, field

import msgspec
import numpy as np

from edge.diagnosis.baseline.bins import Bin
from edge.diagnosis.baseline.history import Day
from edge.diagnosis.baseline.sensors import Sensor
from edge.diagnosis.baseline.spread import Moments, Spread
from edge.errors import InputError

FORMAT_VERSION = 1

_MAGIC = b"GWBASE"
_HEADER = struct.Struct("<6sH")
_ROWS = 6
_LARGEST_BYTES = 2**28


class TrackId(msgspec.Struct, frozen=True):
    sensor: Sensor
    kind: str
    part: str
    geometry: str


@dataclass(eq=False)
class Track:
    """One part as one sensor sees it."""

    spreads: dict[Bin, Spread] = field(default_factory=dict)
    days: list[Day] = field(default_factory=list)
    in_use: bool = True

    @property
    def has_frozen(self) -> bool:
        return any(spread.frozen for spread in self.spreads.values())


@dataclass(eq=False)
class Learned:
    bins: list[Bin] = field(default_factory=list)
    tracks: dict[TrackId, Track] = field(default_factory=dict)
    """The most recently used come last."""
    highest_load: float = 0.0
    closed: bool = False

    @property
    def size_bytes(self) -> int:
        """Stored, at most."""
        spreads = (spread for track in self.tracks.values() for spread in track.spreads.values())
        return sum(_ROWS * 4 * len(spread.mean_db) + 100 for spread in spreads)


class _Spread(msgspec.Struct, array_like=True):
    bin: int
    counts: tuple[int, int, int]
    vectors: bytes
    """Rows of little-endian float32: mean and squares of readings, of days, first day, mean of today."""
    began_s: float
    latest_s: float
    running_s: float
    speeds_hz: tuple[float, float]
    fourth_powers: float
    frozen: bool


class _Track(msgspec.Struct):
    id: TrackId
    spreads: list[_Spread]
    days: list[Day]
    in_use: bool


class _File(msgspec.Struct):
    bins: list[Bin]
    tracks: list[_Track]
    highest_load: float
    closed: bool


def encode(learned: Learned) -> bytes:
    numbers = {bin_: number for number, bin_ in enumerate(learned.bins)}
    tracks = [
        _Track(
            id_, [_pack(numbers[b], spread) for b, spread in track.spreads.items()], track.days, track.in_use
        )
        for id_, track in learned.tracks.items()
    ]
    body = msgspec.msgpack.encode(_File(learned.bins, tracks, learned.highest_load, learned.closed))
    return _HEADER.pack(_MAGIC, FORMAT_VERSION) + zlib.compress(body, 1)


def decode(data: bytes) -> Learned:
    cure = "Restore a copy, or relearn."
    if len(data) < _HEADER.size or not data.startswith(_MAGIC):
        raise InputError(f"not a gearwatch baseline. {cure}")
    if (version := _HEADER.unpack_from(data)[1]) != FORMAT_VERSION:
        raise InputError(f"a baseline of format {version} needs a newer gearwatch. Update it, or relearn.")
    try:
        inflater = zlib.decompressobj()
        body = inflater.decompress(data[_HEADER.size :], _LARGEST_BYTES)
        if not inflater.eof or inflater.unused_data:
            raise ValueError("wrong length")
        file = msgspec.msgpack.decode(body, type=_File)
        tracks = {
            track.id: Track({file.bins[s.bin]: _unpack(s) for s in track.spreads}, track.days, track.in_use)
            for track in file.tracks
        }
    except (zlib.error, msgspec.DecodeError, ValueError, IndexError) as error:
        raise InputError(f"the baseline is damaged ({error}). {cure}") from error
    return Learned(file.bins, tracks, file.highest_load, file.closed)


def _pack(bin_number: int, spread: Spread) -> _Spread:
    readings, days, today = spread.readings, spread.days, spread.today
    rows = (readings.mean, readings.squares, days.mean, days.squares, spread.first_day, today.mean)
    return _Spread(
        bin_number,
        (readings.count, days.count, today.count),
        np.array(rows, "<f4").tobytes(),
        float(spread.began_s),
        float(spread.latest_s),
        float(spread.running_s),
        (spread.lowest_hz, spread.highest_hz),
        spread.fourth_powers,
        spread.frozen,
    )


def _unpack(stored: _Spread) -> Spread:
    rows = np.frombuffer(stored.vectors, "<f4").reshape(_ROWS, -1).astype(np.float64)
    readings, days, today = stored.counts
    if not np.isfinite(rows).all() or readings < 1:
        raise ValueError("impossible values")
    return Spread(
        Moments(readings, rows[0], rows[1]),
        Moments(days, rows[2], rows[3]),
        Moments(today, rows[5], np.zeros(rows.shape[1])),
        rows[4],
        stored.began_s,
        stored.latest_s,
        stored.running_s,
        *stored.speeds_hz,
        stored.fourth_powers,
        stored.frozen,
    )
