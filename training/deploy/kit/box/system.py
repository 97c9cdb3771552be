"""The box's file system and programs."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from edge.errors import InputError
from edge.storage.files import replace_file, sync_folder, unused_name

_TIMEOUT_S = 900


@dataclass(frozen=True)
class System:
    root: Path

    def path(self, name: str) -> Path:
        return self.root / name.lstrip("/")

    def run(self, *command: object, environment: Mapping[str, str] | None = None) -> str:
        words = list(map(str, command))
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        try:
            done = subprocess.run(
                words,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                env={**inherited, **(environment or {})},
                timeout=_TIMEOUT_S,
            )
        except subprocess.TimeoutExpired as error:
            raise InputError(f"`{' '.join(words)}` did not end in {_TIMEOUT_S} s.") from error
        if done.returncode:
            raise InputError(
                f"`{' '.join(words)}` ended with {done.returncode}: {done.stdout.strip()[-1500:]}"
            )
        return done.stdout

    def write(self, name: str, content: bytes) -> bool:
        """Whether the file had to change."""
        path = self.path(name)
        if path.exists() and path.read_bytes() == content:
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content)
        return True

    def link(self, name: str, target: str) -> None:
        """Make or turn a symbolic link in one step. Anything else of that name is kept under another."""
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_symlink():
            path.rename(unused_name(path, "before-kit"))
        draft = path.with_name(path.name + ".new")
        draft.unlink(missing_ok=True)
        draft.symlink_to(target)
        draft.replace(path)
        sync_folder(path.parent)
