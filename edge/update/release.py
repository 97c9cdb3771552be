"""A release: the settings, the machine and the model that run together."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from edge import config as config_format
from edge import machine as machine_format
from edge.config import Config
from edge.machine import Machine, read_machine

SETTINGS_NAME, MACHINE_NAME, MODEL_NAME = "monitor.toml", machine_format.FILE_NAME, "model.tflite"
ISSUED_NAME = "issued.txt"
"""Beside a kit's files: when it was written, in milliseconds since 1970."""
INSTALLED_ONLY = ("state", "pin_file", "update_key", "console")
"""No update changes these, so none can lose the alarms or lock anybody out."""


@dataclass(frozen=True)
class Release:
    config: Config
    machine: Machine
    model: bytes | None

    @classmethod
    def read(cls, config: Config) -> "Release":
        model = Path(config.model).read_bytes() if config.model else None
        return cls(config, read_machine(Path(config.machine)), model)

    def files(self) -> dict[str, bytes]:
        """The content of a folder that holds this release, by file name."""
        config = self.config.changed(machine=MACHINE_NAME, model=MODEL_NAME if self.model else None)
        return {
            SETTINGS_NAME: _toml(config, config_format.FORMAT_VERSION),
            MACHINE_NAME: _toml(self.machine, machine_format.FORMAT_VERSION),
        } | ({MODEL_NAME: self.model} if self.model else {})


def portable(config: Config) -> Config:
    """Without what belongs to one installation."""
    blank = Config(source=config.source)
    return config.changed(**{name: getattr(blank, name) for name in INSTALLED_ONLY})


def digest_of(files: Mapping[str, bytes]) -> str:
    each = {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}
    return hashlib.sha256(msgspec.json.encode(each)).hexdigest()


def _toml(table: Config | Machine, version: int) -> bytes:
    return msgspec.toml.encode({"format_version": version, **msgspec.to_builtins(table)})
