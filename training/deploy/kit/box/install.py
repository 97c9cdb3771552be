"""Installing a kit.

A slot is filled and tried while the old one still runs, and one link then switches software and settings
together. Every step may be repeated, and the mark that ends the work is written last, so after a power cut
the next run finishes it. The monitor's state folder is never touched.
"""

import os
import platform
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

from edge.errors import InputError
from training.deploy.kit.box import settings
from training.deploy.kit.box.fat import write_result
from training.deploy.kit.box.manifest import RESULT_NAME, Manifest, read_manifest
from training.deploy.kit.box.slot import PROGRAM, fill
from training.deploy.kit.box.system import System

SLOTS = "/opt/gearwatch-kits"
_LEAST_FREE_MB = 500


class Installation:
    def __init__(self, system: System, kit: Path) -> None:
        self._system, self._kit = system, kit
        self._lines: list[str] = []

    def run(self, at_boot: bool) -> bool:
        try:
            manifest = read_manifest(self._kit)
            if at_boot:
                settings.remove_kernel_hook(self._system)
                if self._is_settled(manifest):
                    return True
            self._say(f"gearwatch {manifest.version}, kit {manifest.id} for {manifest.target}")
            self._report("NOT FINISHED. The next start of the installer goes on.")
            self._install(manifest)
            passed = self._prove(manifest)
        except (InputError, OSError, BadZipFile) as error:
            self._say(f"FAIL  install: {error}")
            passed = False
        self._report("PASS" if passed else "FAIL. Mend what is marked, then restart or install again.")
        if passed:
            self._system.write(f"{SLOTS}/{manifest.id}.passed", b"")
        return passed

    def _is_settled(self, manifest: Manifest) -> bool:
        """A kit stays on the boot partition. It must not come back over one that was installed later."""
        replaced = self._has(manifest, "used") and self._in_use() not in (None, manifest.id)
        return replaced or (self._has(manifest, "passed") and self._in_use() == manifest.id)

    def _install(self, manifest: Manifest) -> None:
        system, slot = self._system, self._system.path(SLOTS) / manifest.id
        _check_platform(manifest)
        manifest.verify(self._kit)
        self._say(f"pass  kit: its {len(manifest.sha256)} files are whole")
        system.path(f"{SLOTS}/{manifest.id}.passed").unlink(missing_ok=True)
        settings.add_user(system)
        if self._in_use() != manifest.id:
            self._make_room()
            fill(system, slot, self._kit, manifest)
            system.run("sync")
            self._say("pass  software: it loads, and accepts the settings and the model")
            if system.path(f"{settings.UNITS}/{settings.SERVICE}").exists():
                system.run("systemctl", "stop", settings.SERVICE)
            system.link(PROGRAM, os.path.relpath(slot, system.path(PROGRAM).parent))
        system.write(f"{SLOTS}/{manifest.id}.used", b"")
        settings.prepare(system, (self._kit / settings.SERVICE).read_text("utf-8"), manifest)
        self._say("pass  system: user, device groups, ports and units are set up")

    def _prove(self, manifest: Manifest) -> bool:
        system = self._system
        if settings.edit_boot_files(system, manifest):
            self._say("FAIL  boot settings: they have just been changed. Restart, and install once more.")
            return False
        if consoles := settings.kernel_consoles(system, manifest):
            self._say(f"FAIL  ports: the kernel prints on {consoles[0]}. Remove its console= boot setting.")
        if system.path("/dev/watchdog").exists():
            self._say("pass  watchdog: it restarts a board that hangs for 15 s")
        else:
            self._say("note  watchdog: this board has none, so nothing restarts it if it hangs")
        output = system.path(settings.SELF_TEST_OUTPUT)
        system.write(settings.SELF_TEST_OUTPUT, b"")
        tested = self._start(settings.SELF_TEST)
        for line in output.read_text("utf-8", errors="replace").splitlines():
            self._say(line)
        # Also after a failed test: the monitor shows a missing sensor itself, and finds it when it comes.
        started = self._start(settings.SERVICE)
        if started:
            self._say("pass  service: it runs, and starts at every boot")
        return tested and started and not consoles

    def _start(self, unit: str) -> bool:
        try:
            self._system.run("systemctl", "start", unit)
        except InputError:
            self._say(f"FAIL  {unit}: `journalctl -u {unit}` has more")
            return False
        return True

    def _make_room(self) -> None:
        slots = self._system.path(SLOTS)
        slots.mkdir(parents=True, exist_ok=True)
        for old in slots.iterdir():
            if old.is_dir() and old.name != self._in_use():
                shutil.rmtree(old)
        if shutil.disk_usage(slots).free < _LEAST_FREE_MB * 1e6:
            raise InputError(
                f"{slots}: it has under {_LEAST_FREE_MB} MB free. Make room, or use a larger card."
            )

    def _in_use(self) -> str | None:
        link = self._system.path(PROGRAM)
        return link.readlink().name if link.is_symlink() and link.exists() else None

    def _has(self, manifest: Manifest, mark: str) -> bool:
        return self._system.path(f"{SLOTS}/{manifest.id}.{mark}").exists()

    def _say(self, line: str) -> None:
        self._lines.append(line)
        print(line, flush=True)

    def _report(self, verdict: str) -> None:
        print(verdict, flush=True)
        lines = [verdict, "", *self._lines]
        # A kit may be on a stick that cannot be written, and the box's disk may be full.
        with suppress(OSError):
            write_result(self._kit.parent / RESULT_NAME, lines)
        with suppress(OSError):
            self._system.write(f"{SLOTS}/{RESULT_NAME}", "\n".join([*lines, ""]).encode(errors="replace"))


def _check_platform(manifest: Manifest) -> None:
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    # A 32-bit Raspberry Pi OS boots a 64-bit kernel.
    if platform.machine() != "aarch64" or sys.maxsize < 2**32:
        raise InputError("this is no 64-bit ARM system. Use the 64-bit image.")
    if python != manifest.python:
        raise InputError(
            f"this system has Python {python}, and {manifest.target} has {manifest.python}. "
            "Run `gearwatch flash` with the right --target."
        )
