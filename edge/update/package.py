"""An update as it travels: a signed head, which is checked before anything else is taken, and a body.

mark (8)  version (2)  length (2)  header, as JSON  Ed25519 signature of all that (64)  body
"""

import hashlib
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec

from edge.config import Config
from edge.errors import InputError, naming
from edge.machine import Machine
from edge.update.release import MODEL_NAME, Release

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

FORMAT_VERSION = 1
MOST_BYTES = 32 << 20

_MARK = b"\x89GWUPD\r\n"
_START = struct.Struct("<8sHH")
_SIGNATURE_BYTES = 64
_LONGEST_HEADER = 2048
_DAMAGED = "the update is damaged. Copy or make it again."
_TOO_LARGE = f"an update holds {MOST_BYTES >> 20} MB at most. Train a smaller model, or install a kit."


class Parts(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What is None stays as it is on the box."""

    config: Config | None = None
    machine: Machine | None = None
    model: bytes | None = None

    def applied_to(self, running: Release) -> Release:
        model = self.model or (None if self.config and not self.config.model else running.model)
        config = (self.config or running.config).changed(model=MODEL_NAME if model else None)
        return Release(config, self.machine or running.machine, model)


class Header(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    sequence: Annotated[int, msgspec.Meta(ge=1, le=2**53)]
    """Only ever rises on a box. It is the time of signing, in milliseconds, where the clock allows."""
    box: str | None
    """The one box that may take it. None: any whose machine has the name `machine`."""
    machine: str
    body_bytes: Annotated[int, msgspec.Meta(ge=1, le=MOST_BYTES)]
    body_sha256: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]


@dataclass(frozen=True)
class Package:
    head: bytes
    body: bytes

    @property
    def header(self) -> Header:
        """As it claims to be: only `verify` looks at the signature."""
        return _header(self.head)


def sign(parts: Parts, key: "Ed25519PrivateKey", sequence: int, box: str | None, machine: str) -> Package:
    plain = msgspec.msgpack.encode(parts)
    body = zlib.compress(plain, 9)
    if max(len(plain), len(body)) > MOST_BYTES:
        raise InputError(_TOO_LARGE)
    header = msgspec.json.encode(Header(sequence, box, machine, len(body), hashlib.sha256(body).hexdigest()))
    signed = _START.pack(_MARK, FORMAT_VERSION, len(header)) + header
    return Package(signed + key.sign(signed), body)


def read_package(path: Path) -> Package:
    with naming(path), path.open("rb") as file:
        head = file.read(_START.size)
        head += file.read(_head_bytes(head) - len(head))
        header = _header(head)
        package = Package(head, file.read(header.body_bytes + 1))
        _check_body(header, package.body)
        return package


def verify(head: bytes, key: "Ed25519PublicKey") -> Header:
    from cryptography.exceptions import InvalidSignature

    _head_bytes(head)
    try:
        key.verify(head[-_SIGNATURE_BYTES:], head[:-_SIGNATURE_BYTES])
    except InvalidSignature as error:
        raise InputError(
            "the update is not signed with this box's key, or is damaged. Sign it with the site's key."
        ) from error
    return _header(head)


def open_body(header: Header, body: bytes) -> Parts:
    _check_body(header, body)
    try:
        return msgspec.msgpack.decode(zlib.decompressobj().decompress(body, MOST_BYTES), type=Parts)
    except (zlib.error, msgspec.DecodeError) as error:
        raise InputError(
            f"the box cannot use the update ({error}). Correct that, or install a newer kit."
        ) from error


def _check_body(header: Header, body: bytes) -> None:
    if hashlib.sha256(body).hexdigest() != header.body_sha256:
        raise InputError(_DAMAGED)


def _head_bytes(start: bytes) -> int:
    mark, version, length = _START.unpack_from(start.ljust(_START.size))
    if mark != _MARK:
        raise InputError("not a signed update. Make one with `gearwatch push --output`.")
    if version > FORMAT_VERSION:
        raise InputError(f"an update of format {version} needs a newer gearwatch. Install a newer kit.")
    if length > _LONGEST_HEADER:
        raise InputError(_DAMAGED)
    return _START.size + int(length) + _SIGNATURE_BYTES


def _header(head: bytes) -> Header:
    try:
        return msgspec.json.decode(head[_START.size : _head_bytes(head) - _SIGNATURE_BYTES], type=Header)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(_DAMAGED) from error
