"""Writing files so that a power cut leaves the old or the new one."""

import os
from functools import partial
from itertools import count
from pathlib import Path


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def replace_file(path: Path, content: bytes, mode: int = 0o666) -> None:
    draft = path.with_name(path.name + ".new")
    try:
        with open(draft, "wb", opener=partial(os.open, mode=mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def unused_name(path: Path, mark: str) -> Path:
    """`name.MARK-1.ext`, or the first higher number that is free."""
    names = (path.with_name(f"{path.stem}.{mark}-{number}{path.suffix}") for number in count(1))
    return next(name for name in names if not name.exists())
