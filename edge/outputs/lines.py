"""The status as a line of JSON or of text, for standard output."""

import os

import msgspec

from edge.status import Status
from edge.text import printable


def json_line(status: Status, file: str | None = None) -> str:
    return msgspec.json.encode({"file": file, **msgspec.structs.asdict(status)} if file else status).decode()


def text_line(status: Status, file: str | None = None) -> str:
    cells = [
        file or f"{status.elapsed_s:7.0f} s",
        f"{status.instrument.value:11}",
        f"{status.condition.value:8}",
    ]
    if status.speed_hz is not None:
        cells.append(f"{status.speed_hz:5.1f} Hz")
    if status.verdict:
        cells.append(f"verdict {status.verdict}" + " (advisory)" * status.advisory)
    if status.simulated:
        cells.append("[simulated]")
    return printable("  ".join([*cells, "; ".join(status.reasons)]).rstrip())


class StandardOutput:
    """JSON for every status. Text only on a change of state, as it ends up in the system's journal."""

    name = "standard output"

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._shown: object = None

    def show(self, status: Status) -> None:
        state = (
            status.instrument,
            status.condition,
            status.faults,
            len(status.findings),
            len(status.concerns),
        )
        if self._as_json or state != self._shown:
            self._shown = state
            line = (json_line if self._as_json else text_line)(status).encode() + b"\n"
            # Not through sys.stdout: a thread that is stuck with its lock would hang the exit.
            while line:
                line = line[os.write(1, line) :]

    def close(self) -> None:
        pass
