"""The history as pieces that are named by their content, so that a laptop fetches only those it lacks."""

import shutil
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TypeVar

import msgspec

from edge.capture import CAPTURE_S
from edge.diagnosis.evidence import Level
from edge.errors import InputError
from edge.link.folders import scales_of
from edge.link.messages import Piece
from edge.link.packing import digest_of, pack_capture, pack_plain
from edge.status import Moment
from edge.storage.history import FILE_NAME, History, Stored
from edge.storage.waveform import Waveform, WaveformContext

PAGE_ROWS = 500

T = TypeVar("T")


class Listed(msgspec.Struct, frozen=True):
    id: int
    moment: Moment
    level: Level
    seconds: float
    reason: str
    estimated_bytes: int


class Contents(msgspec.Struct, frozen=True):
    events: list[Piece]
    """Each is a JSON list of `Stored` rows. A full page stays the same until its rows are thinned."""
    trends: list[Piece]
    waveforms: list[Listed]


class WaveformPieces(msgspec.Struct, frozen=True):
    level: Level
    context: WaveformContext
    samples: list[Piece]
    model: Piece | None
    baseline: Piece | None


def pack(state: Path, outbox: Path, waveform: int | None) -> Piece:
    """The piece that lists the others: `WaveformPieces`, or without `waveform` the `Contents`."""
    shutil.rmtree(outbox, ignore_errors=True)
    outbox.mkdir()
    try:
        with closing(History(state / FILE_NAME)) as history:
            if waveform is None:
                events, trends = _pages(outbox, history.events()[::-1]), _pages(outbox, history.trends())
                return _put(outbox, msgspec.json.encode(Contents(events, trends, _listing(history))))
            return _put(outbox, msgspec.json.encode(_pieces(outbox, history.waveform(waveform))))
    except sqlite3.Error as error:
        raise InputError(f"the history cannot be read ({error}). Type selftest at the console.") from error
    except OSError:
        shutil.rmtree(outbox, ignore_errors=True)
        raise


def _put(outbox: Path, content: bytes, packer: Callable[[bytes], bytes] = pack_plain) -> Piece:
    digest, packed = digest_of(content), packer(content)
    (outbox / digest).write_bytes(packed)
    return Piece(digest, len(packed))


def _pages(outbox: Path, rows: Iterable[Stored[T]]) -> list[Piece]:
    pages = groupby(rows, lambda row: row.id // PAGE_ROWS)
    return [_put(outbox, msgspec.json.encode(list(page))) for _, page in pages]


def _pieces(outbox: Path, waveform: Waveform) -> WaveformPieces:
    packer = partial(pack_capture, scales=scales_of(waveform.context))
    samples = [_put(outbox, each, packer) for each in waveform.samples]
    model, baseline = (_put(outbox, each) if each else None for each in (waveform.model, waveform.baseline))
    return WaveformPieces(waveform.level, waveform.context, samples, model, baseline)


def _listing(history: History) -> list[Listed]:
    """Sizes are estimated from one capture of each wiring, as packing them all could take minutes."""
    packed: dict[object, tuple[int, int, float]] = {}
    listed = []
    for each in reversed(history.waveforms()):
        context, count = each.value.context, len(each.value.context.statuses)
        if (wiring := (context.machine, context.rate_hz)) not in packed:
            waveform = history.waveform(each.id)
            capture, files = waveform.samples[-1], (waveform.model or b"") + (waveform.baseline or b"")
            files_share = len(pack_plain(files)) / len(files) if files else 1.0
            packed[wiring] = len(capture), len(pack_capture(capture, scales_of(context))), files_share
        raw_bytes, packed_bytes, files_share = packed[wiring]
        size = count * packed_bytes + round(files_share * (each.value.bytes - count * raw_bytes))
        newest = max(context.statuses[-1].findings, key=lambda f: f.since_elapsed_s, default=None)
        reason = newest.reason if newest else ""
        listed.append(Listed(each.id, each.moment, each.value.level, count * CAPTURE_S, reason, size))
    return listed[::-1]
