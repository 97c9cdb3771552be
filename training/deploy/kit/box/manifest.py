"""kit.json: what a kit holds, and what its configuration needs from the system."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from edge.errors import InputError

FORMAT_VERSION = 1
MANIFEST_NAME = "kit.json"
FOLDER_NAME = "gearwatch"
RESULT_NAME = "gearwatch-result.txt"
"""Beside the kit's folder."""


@dataclass(frozen=True)
class Manifest:
    version: str
    target: str
    python: str
    ports: list[str]
    spi: bool
    sha256: dict[str, str]
    """By the file's path in the kit."""
    format_version: int = FORMAT_VERSION

    def encode(self) -> bytes:
        return json.dumps(asdict(self), indent=1, sort_keys=True).encode()

    @property
    def id(self) -> str:
        return digest(self.encode())[:12]

    def paths(self, kit: Path, folder: str) -> list[Path]:
        """Only listed files count: macOS puts its own beside them."""
        return [kit / name for name in sorted(self.sha256) if name.startswith(f"{folder}/")]

    def verify(self, kit: Path) -> None:
        for name, expected in self.sha256.items():
            path = kit / name
            if not path.is_file() or digest(path.read_bytes()) != expected:
                raise InputError(f"{path}: it is missing or damaged. Run `gearwatch flash` again.")


def read_manifest(kit: Path) -> Manifest:
    path = kit / MANIFEST_NAME
    try:
        fields = json.loads(path.read_bytes())
        if fields["format_version"] <= FORMAT_VERSION:
            return Manifest(**fields)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: it is missing or damaged. Run `gearwatch flash` again.") from error
    raise InputError(f"{path}: it is from a newer gearwatch. Use that one, or delete the folder.")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
