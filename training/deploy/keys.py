"""The private half of a site's key, which never goes onto a box."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.errors import InputError


def public_path(path: Path) -> Path:
    return path.with_suffix(".pub")


def create_key(path: Path, passphrase: str = "") -> Ed25519PrivateKey:
    """Write a new key to `path`, and its public half beside it. Neither may exist."""
    if path == public_path(path):
        raise InputError(f"{path}: .pub is the public half's ending. Name the private one, as in update.key.")
    for each in (path, public_path(path)):
        if each.exists():
            raise InputError(f"{each}: it exists, and boxes may depend on it. Give another name.")
    key = Ed25519PrivateKey.generate()
    encryption = (
        serialization.BestAvailableEncryption(passphrase.encode())
        if passphrase
        else serialization.NoEncryption()
    )
    with open(path, "xb", opener=partial(os.open, mode=0o600)) as file:
        file.write(
            key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption)
        )
    write_public_key(path, key)
    return key


def write_public_key(path: Path, key: Ed25519PrivateKey) -> None:
    form = (serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    with public_path(path).open("xb") as file:
        file.write(key.public_key().public_bytes(*form))


def read_private_key(path: Path, ask_passphrase: Callable[[], str]) -> Ed25519PrivateKey:
    cure = "Give the .key file that `gearwatch key` wrote."
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. {cure}") from error
    locked = b"ENCRYPTED PRIVATE KEY" in content
    try:
        key = serialization.load_pem_private_key(content, ask_passphrase().encode() if locked else None)
    except (ValueError, TypeError, UnsupportedAlgorithm) as error:
        cause = "wrong passphrase. Try again." if locked else f"not a private key. {cure}"
        raise InputError(f"{path}: {cause}") from error
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(f"{path}: not an Ed25519 key. {cure}")
    return key
