"""Writing on a boot partition. A FAT has no journal, and a Pi whose FAT is damaged may not boot."""

import os
from pathlib import Path

from edge.storage.files import replace_file

_RESULT_BYTES = 4096


def overwrite(path: Path, offset: int, content: bytes) -> None:
    """Inside a file that keeps its size, so that no cluster or name changes."""
    with path.open("r+b", buffering=0) as file:
        file.seek(offset)
        file.write(content)
        os.fsync(file.fileno())


def replace_on_fat(path: Path, content: bytes) -> None:
    replace_file(path, content)
    # After a rename, Linux writes the new name's first cluster with the file, and not with its folder.
    overwrite(path, 0, b"")


def write_result(path: Path, lines: list[str]) -> None:
    """Always of one size, so that the box can overwrite what `flash` left."""
    content = "".join(f"{line}\r\n" for line in lines).encode(errors="replace")
    content = content[:_RESULT_BYTES].ljust(_RESULT_BYTES)
    if path.exists() and path.stat().st_size == _RESULT_BYTES:
        overwrite(path, 0, content)
    else:
        replace_on_fat(path, content)
