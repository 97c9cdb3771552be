"""A link's heavy work, in a child process: its memory, its time and its crashes are not the monitor's."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from edge.capture import Wiring
from edge.config import Config
from edge.errors import InputError
from edge.update.package import Header

_LONGEST_S = 600.0
_BUSY_EVERY_S = 0.4
_REFUSED = 3

T = TypeVar("T")


class Verify(msgspec.Struct, tag=True):
    head: bytes
    key: str

    def do(self) -> object:
        from edge.update.package import verify
        from edge.update.signing import read_public_key

        return verify(self.head, read_public_key(Path(self.key)))


class Stage(msgspec.Struct, tag=True):
    header: Header
    body: str
    slot: str
    running: Config
    kept: list[str]
    wiring: Wiring | None

    def do(self) -> object:
        from edge.update.staging import stage

        return stage(self.header, Path(self.body), Path(self.slot), self.running, self.kept, self.wiring)


class PackHistory(msgspec.Struct, tag=True):
    state: str
    outbox: str
    waveform: int | None

    def do(self) -> object:
        from edge.link.outbox import pack

        return pack(Path(self.state), Path(self.outbox), self.waveform)


Chore = Verify | Stage | PackHistory


def have_done(chore: Chore, result: type[T], meanwhile: Callable[[], None]) -> T:
    deadline_s = time.monotonic() + _LONGEST_S
    with tempfile.TemporaryFile() as task:
        task.write(msgspec.msgpack.encode(chore))
        task.seek(0)
        child = subprocess.Popen([sys.executable, "-m", __name__], stdin=task, stdout=subprocess.PIPE)
    with child:
        try:
            while time.monotonic() < deadline_s:
                with suppress(subprocess.TimeoutExpired):
                    answer = child.communicate(timeout=_BUSY_EVERY_S)[0]
                    break
                meanwhile()
        finally:
            child.kill()
    if child.returncode == _REFUSED:
        raise InputError(answer.decode())
    if child.returncode:
        raise InputError("the box failed at this step, and monitors as before. See its system journal.")
    return msgspec.msgpack.decode(answer, type=result)


def main() -> None:
    if sys.platform != "win32":
        os.nice(5)
    chore: Chore = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Chore)
    try:
        sys.stdout.buffer.write(msgspec.msgpack.encode(chore.do()))
    except (InputError, OSError) as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        sys.exit(_REFUSED)


if __name__ == "__main__":
    main()
