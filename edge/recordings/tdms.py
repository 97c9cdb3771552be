"""National Instruments' TDMS, through npTDMS, a chunk at a time."""

import logging
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

from nptdms import TdmsFile
from nptdms.log import log_manager
from numpy.typing import NDArray

from edge.errors import InputError
from edge.recordings.raw import SPECTRUM, Signal
from edge.recordings.signals import Contents
from edge.recordings.titles import rate_of, stated_rates_hz, titled, with_stated_units


class _Refusal(logging.Handler):
    """npTDMS only logs that a file is cut short or that it has left values unscaled, and reads on."""

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if "scale" in text:
            raise InputError(f"its values cannot be scaled ({text}). Export it with the scaling applied.")
        if "Last segment" in text or "chunk size" in text:
            raise InputError("truncated: its last segment is incomplete. Copy it again, once it is closed.")


logging.getLogger("nptdms").addHandler(_Refusal(logging.WARNING))
log_manager.console_handler.setLevel(logging.ERROR)


def read(path: Path) -> Contents:
    # Given a path, npTDMS would trust an index file beside it, which may be stale.
    with ExitStack() as stack:
        stream = stack.enter_context(path.open("rb"))
        file = TdmsFile.open(stream)
        # Opening walks every segment, so all channels share one opening, for as long as any is in use.
        weakref.finalize(file, stack.pop_all().close)
    channels = [
        (group, channel)
        for group in file.groups()
        for channel in group.channels()
        if len(channel) and channel.dtype.kind in "fiu"
    ]
    uses = Counter(channel.name for _, channel in channels)
    signals = [
        _signal(stream, file, group, channel, uses[channel.name] > 1)
        for group, channel in channels
        if "freq" not in str(channel.properties.get("wf_xname", "")).lower()
        and channel.properties.get("wf_xunit_string") != "Hz"
    ]
    if channels and not signals:
        raise InputError(SPECTRUM)
    return Contents(signals)


def _signal(stream: BinaryIO, file: Any, group: Any, channel: Any, shared_name: bool) -> Signal:
    place = group.name, channel.name

    def pieces() -> Iterator[NDArray[Any]]:
        for chunk in file[place[0]][place[1]].data_chunks():
            # npTDMS 1.9 reads on from wherever another channel has left the stream.
            position = stream.tell()
            yield chunk[:]
            stream.seek(position)

    properties = {**file.properties, **group.properties, **channel.properties}
    notes = [f"{key}: {value}" for key, value in properties.items()]
    unit = properties.get("unit_string") or properties.get("NI_UnitDescription") or ""
    (column,) = with_stated_units(
        [titled(".".join(place) if shared_name else channel.name, str(unit))], notes
    )
    step_s = float(properties.get("wf_increment", 0))
    # LabVIEW writes a step of 1 for a plain array.
    rates = {rate_of(step_s)} if step_s > 0 and step_s != 1 else stated_rates_hz(notes)
    return Signal(column, len(channel), pieces, rates.pop() if len(rates) == 1 else None)
