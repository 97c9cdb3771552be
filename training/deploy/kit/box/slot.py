"""A slot: one kit's software, libraries and settings, in a folder of its own."""

import shutil
import sys
import venv
from pathlib import Path
from zipfile import ZipFile

from training.deploy.kit.box.manifest import Manifest
from training.deploy.kit.box.system import System

USER = "gearwatch"
PROGRAM = "/opt/gearwatch"
"""A link to the slot in use."""
LIBRARIES = "lib/system"
_LAUNCHER = f"""#!{PROGRAM}/bin/python3 -I
from edge.cli.main import main

if __name__ == "__main__":
    main()
"""


def fill(system: System, slot: Path, kit: Path, manifest: Manifest) -> None:
    """Raises where the result does not run."""
    shutil.rmtree(slot, ignore_errors=True)
    # Without pip, this needs no python3-venv.
    venv.create(slot, symlinks=True)
    site = slot / f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    for wheel in manifest.paths(kit, "wheels"):
        unpack_wheel(wheel, site)
    (slot / "bin/gearwatch").write_text(_LAUNCHER)
    (slot / "bin/gearwatch").chmod(0o755)
    for folder, destination in (("python", site), ("etc", slot / "etc"), ("lib", slot / LIBRARIES)):
        destination.mkdir(exist_ok=True)
        for path in manifest.paths(kit, folder):
            copy = destination / path.relative_to(kit / folder)
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(path, copy)
    _unpack_libraries(system, manifest.paths(kit, "debs"), slot)
    # A new pin.hash takes the folder's group, so the monitor can read it and other users cannot.
    system.run("chgrp", "-R", USER, slot / "etc")
    (slot / "etc").chmod(0o2755)
    (slot / "etc/pin.hash").chmod(0o640)
    trial = (slot / "bin/python3", "-I", "-m", "training.deploy.kit.box.trial", slot / "etc/monitor.toml")
    system.run(*trial, environment={"LD_LIBRARY_PATH": str(slot / LIBRARIES)})


def unpack_wheel(wheel: Path, site: Path) -> None:
    with ZipFile(wheel) as archive:
        for member in archive.infolist():
            top, _, rest = member.filename.partition("/")
            if top.endswith(".data"):
                kind, _, member.filename = rest.partition("/")
                if kind not in ("purelib", "platlib") or not member.filename:
                    continue
            archive.extract(member, site)


def _unpack_libraries(system: System, packages: list[Path], slot: Path) -> None:
    """The package database stays untouched, so a power cut cannot leave it half written."""
    unpacked = slot / "packages"
    for package in packages:
        system.run("dpkg-deb", "-x", package, unpacked)
    for library in unpacked.glob("**/lib/aarch64-linux-gnu/*.so*"):
        library.rename(slot / LIBRARIES / library.name)
