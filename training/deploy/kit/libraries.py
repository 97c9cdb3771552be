"""The system libraries that a stock image lacks: PortAudio, and the MCC 172's."""

import lzma
import re
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from edge.errors import InputError
from training.deploy.kit.box.manifest import digest
from training.deploy.kit.targets import Target

PORTAUDIO = "libportaudio2"
_IN_EVERY_IMAGE = {"libc6", "libgcc-s1", "libstdc++6", "libasound2", "libasound2t64"}
_SECURE = ("https://", "file:")
_ELF_64_LITTLE, _AARCH64 = b"\x7fELF\x02\x01", b"\xb7\x00"


def portaudio_packages(where: str, target: Target) -> dict[str, bytes]:
    """By file name, from a mirror of the target's distribution or from a folder of .deb files."""
    if "://" not in where:
        return _from_folder(Path(where))
    if not where.startswith(_SECURE):
        raise InputError(f"{where}: anybody on the way could change the packages. Give an https:// address.")
    mirror = where.rstrip("/")
    index: dict[str, str] = {}
    for component in target.components:
        index |= _read_index(f"{mirror}/dists/{target.suite}/{component}/binary-arm64/Packages.xz")
    packages: dict[str, bytes] = {}
    wanted = [PORTAUDIO]
    for name in wanted:
        fields = dict(re.findall(r"(?m)^([\w-]+): (.*)", index.get(name, "")))
        if not {"Filename", "SHA256"} <= fields.keys():
            raise InputError(f"{where}: it has no {name} for {target.suite} on arm64. Give another mirror.")
        content = _fetch(f"{mirror}/{fields['Filename']}")
        if digest(content) != fields["SHA256"]:
            raise InputError(f"{where}: its {name} is damaged. Try again, or give another mirror.")
        packages[f"{name}.deb"] = content
        first_choices = re.findall(r"(?:^|,)\s*(lib[a-z0-9.+-]+)", fields.get("Depends", ""))
        wanted += [each for each in first_choices if each not in wanted and each not in _IN_EVERY_IMAGE]
    return packages


def daqhats_files(folder: Path) -> dict[str, bytes]:
    """By their paths in a kit, from a copy of the maker's repository in which the library is built."""
    modules = sorted(folder.glob("daqhats/*.py"))
    if not (folder / "daqhats/mcc172.py").is_file():
        raise InputError(
            f"{folder}: it has no daqhats/mcc172.py. Give a copy of the maker's daqhats repository."
        )
    for path in sorted(folder.rglob("libdaqhats.so.1*")):
        content = path.read_bytes()
        if content.startswith(_ELF_64_LITTLE) and content[18:20] == _AARCH64:
            python = {f"python/daqhats/{module.name}": module.read_bytes() for module in modules}
            return python | {"lib/libdaqhats.so.1": content}
    raise InputError(
        f"{folder}: it has no libdaqhats.so.1 for 64-bit ARM. "
        "Run `make -C lib` in it on a Pi with the same system."
    )


def _from_folder(folder: Path) -> dict[str, bytes]:
    paths = sorted(folder.glob("[!.]*.deb"))
    if not any(path.name.startswith(f"{PORTAUDIO}_") for path in paths):
        raise InputError(
            f"{folder}: it has no {PORTAUDIO}_*_arm64.deb. Add that, or give a mirror's address."
        )
    packages = {}
    for path in paths:
        name, content = path.name.partition("_")[0], path.read_bytes()
        if not (
            path.name.endswith(("_arm64.deb", "_all.deb")) and content.startswith(b"!<arch>\ndebian-binary")
        ):
            raise InputError(f"{path}: it is no Debian package for arm64. Download it again, or remove it.")
        if name not in _IN_EVERY_IMAGE:
            packages[f"{name}.deb"] = content
    return packages


def _read_index(address: str) -> dict[str, str]:
    try:
        text = lzma.decompress(_fetch(address)).decode(errors="replace")
    except lzma.LZMAError as error:
        raise InputError(f"{address}: it is no package index. Give the top folder of a mirror.") from error
    return {stanza.partition("\n")[0].removeprefix("Package: "): stanza for stanza in text.split("\n\n")}


def _fetch(address: str) -> bytes:
    try:
        with urlopen(address, timeout=60) as response:
            if not response.url.startswith(_SECURE):
                raise InputError(f"{address}: it leads on to an address without https. Give another mirror.")
            return bytes(response.read())
    except (OSError, HTTPException) as error:
        raise InputError(
            f"{address}: {error}. Check the network, and give the top folder of a mirror."
        ) from error
