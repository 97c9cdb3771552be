"""Putting a kit on a card or into a folder, so that an interruption never leaves half of one in use."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from edge.errors import InputError
from edge.storage.files import replace_file, sync_folder
from training.deploy.kit.box.boot_files import encode
from training.deploy.kit.box.fat import replace_on_fat, write_result
from training.deploy.kit.box.manifest import FOLDER_NAME, MANIFEST_NAME, RESULT_NAME, read_manifest
from training.deploy.kit.contents import Kit

_DRAFT_NAME, _OLD_NAME = f"{FOLDER_NAME}.kit-new", f"{FOLDER_NAME}.kit-old"
_SPARE_BYTES = 4_000_000


def check_destination(place: Path) -> None:
    raw = str(place).startswith("\\\\.\\") or (place.exists() and not place.is_dir())
    if raw or place.resolve().parent == Path("/dev"):
        raise InputError(
            f"{place}: it is a device or a file. Mount the card, and give its boot partition's folder."
        )
    kit = place / FOLDER_NAME
    if not kit.exists():
        return
    if kit.is_symlink() or not (kit / MANIFEST_NAME).is_file():
        raise InputError(f"{kit}: it exists and is no kit. Move it away, or give another folder.")
    listed = {MANIFEST_NAME, *read_manifest(kit).sha256}
    for path in kit.rglob("[!.]*"):
        if path.is_file() and path.relative_to(kit).as_posix() not in listed:
            raise InputError(f"{path}: it is no part of the kit that would be replaced. Move it away.")


def write_kit(place: Path, kit: Kit, edits: Mapping[str, str]) -> None:
    """`edits` are to files in `place`. They come last, so no hook names a kit that is not there."""
    manifest, folder, draft, old = kit.manifest(), place / FOLDER_NAME, place / _DRAFT_NAME, place / _OLD_NAME
    place.mkdir(parents=True, exist_ok=True)
    for leftover in (draft, old):
        shutil.rmtree(leftover, ignore_errors=True)
    needed, free = sum(map(len, kit.files.values())) + _SPARE_BYTES, shutil.disk_usage(place).free
    if needed > free:
        raise InputError(
            f"{place}: the kit needs {needed / 1e6:.0f} MB, and {free / 1e6:.0f} are free. Make room."
        )
    try:
        for name, content in {**kit.files, MANIFEST_NAME: manifest.encode()}.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            replace_file(draft / name, content, 0o600 if name == "etc/pin.hash" else 0o666)
        read_manifest(draft).verify(draft)
        write_result(place / RESULT_NAME, [f"NOT INSTALLED. Kit {manifest.id} has not run on a box yet."])
        if folder.exists():
            folder.rename(old)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)
    for name, text in edits.items():
        replace_on_fat(place / name, encode(text))
        if (place / name).read_bytes() != encode(text):
            raise InputError(f"{place / name}: it reads back wrongly. Use another card.")
    sync_folder(place)
