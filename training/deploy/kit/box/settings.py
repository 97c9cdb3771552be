"""What the monitor needs from the system: its user, devices, ports, units and the watchdog."""

import os
import re
from pathlib import Path

from training.deploy.kit.box import boot_files
from training.deploy.kit.box.fat import overwrite, replace_on_fat
from training.deploy.kit.box.manifest import Manifest
from training.deploy.kit.box.slot import LIBRARIES, PROGRAM, USER
from training.deploy.kit.box.system import System

UNITS = "/etc/systemd/system"
SERVICE, SELF_TEST = "gearwatch.service", "gearwatch-self-test.service"
SELF_TEST_OUTPUT = "/run/gearwatch-self-test.txt"
_GROUPS = ("audio", "dialout", "gpio", "spi")
_EXTLINUX = "/boot/extlinux/extlinux.conf"
_DEVICE_RULES = """\
SUBSYSTEM=="gpio", KERNEL=="gpiochip*", GROUP="gpio", MODE="0660"
SUBSYSTEM=="spidev", GROUP="spi", MODE="0660"
"""
# The Pi's timer counts no further than 15 s.
_WATCHDOG = b"[Manager]\nRuntimeWatchdogSec=15\n"


def add_user(system: System) -> None:
    lines = [f'u {USER} - "gearbox monitor" /var/lib/gearwatch\n']
    lines += [f"g {group} -\nm {USER} {group}\n" for group in _GROUPS]
    system.write("/etc/sysusers.d/gearwatch.conf", "".join(lines).encode())
    system.run("systemd-sysusers", "gearwatch.conf")


def prepare(system: System, unit: str, manifest: Manifest) -> None:
    """With the new slot in use."""
    system.link("/etc/gearwatch", f"..{PROGRAM}/etc")
    system.link("/usr/local/bin/gearwatch", f"{PROGRAM}/bin/gearwatch")
    # Last in order, so that a library which the system has, or gets later, is preferred.
    system.write("/etc/ld.so.conf.d/zzz-gearwatch.conf", f"{PROGRAM}/{LIBRARIES}\n".encode())
    system.run("ldconfig")
    system.write("/etc/udev/rules.d/99-gearwatch.rules", _rules(manifest).encode())
    system.run("udevadm", "control", "--reload")
    system.run("udevadm", "trigger", "--settle", "-s", "gpio", "-s", "spidev")
    system.write("/etc/systemd/system.conf.d/90-gearwatch.conf", _WATCHDOG)
    gettys = _gettys(system, manifest)
    for getty in gettys:
        system.link(f"{UNITS}/{getty}", os.devnull)
    system.write(f"{UNITS}/{SERVICE}", unit.encode())
    system.write(f"{UNITS}/{SELF_TEST}", self_test_unit(unit).encode())
    system.link(f"{UNITS}/multi-user.target.wants/{SERVICE}", f"../{SERVICE}")
    system.run("systemctl", "daemon-reload")
    if gettys:
        system.run("systemctl", "stop", *gettys)


def self_test_unit(unit: str) -> str:
    """The monitor's own unit, so that the test meets the same user and sandbox."""
    service = unit[unit.index("[Service]") : unit.index("[Install]")]
    service = re.sub(r"(?m)^(Type|Restart\w*|WatchdogSec)=.*\n", "", service)
    service = re.sub(r"(?m)^ExecStart=.*", r"\g<0> --self-test", service)
    return (
        f"[Unit]\nDescription=gearwatch self-test\nConflicts={SERVICE}\nAfter={SERVICE}\n\n"
        f"{service}Type=oneshot\nStandardOutput=truncate:{SELF_TEST_OUTPUT}\n"
    )


def edit_boot_files(system: System, manifest: Manifest) -> bool:
    """Whether any changed, which takes a restart."""
    boot, texts = system.path(boot_files.BOOT_MOUNT), {}
    if (boot / "cmdline.txt").exists() and (boot / "config.txt").exists():
        edited = boot_files.pi_files(boot, manifest)
        texts = {boot / name: text for name, text in edited.items()}
    elif system.path(_EXTLINUX).exists():
        text = boot_files.read_text(system.path(_EXTLINUX))
        texts = {system.path(_EXTLINUX): boot_files.without_consoles(text, _ttys(system, manifest))}
    changed = {path: text for path, text in texts.items() if text != boot_files.read_text(path)}
    for path, text in changed.items():
        replace_on_fat(path, boot_files.encode(text))
    return bool(changed)


def remove_kernel_hook(system: System) -> None:
    """Spaces take its place."""
    path = system.path(f"{boot_files.BOOT_MOUNT}/cmdline.txt")
    if found := boot_files.KERNEL_HOOK.search(path.read_bytes().decode("latin-1")):
        overwrite(path, found.start(), b" " * len(found[0]))


def kernel_consoles(system: System, manifest: Manifest) -> list[str]:
    """The monitor's ports on which the kernel still prints."""
    active = system.path("/sys/class/tty/console/active").read_text().split()
    return sorted(_ttys(system, manifest).intersection(active))


def _ttys(system: System, manifest: Manifest) -> set[str]:
    return {Path(os.path.realpath(system.path(port))).name for port in manifest.ports}


def _gettys(system: System, manifest: Manifest) -> list[str]:
    ttys = sorted(name for name in _ttys(system, manifest) if re.fullmatch(r"tty\w+", name))
    on_jetson_uart = any(name.startswith("ttyTHS") for name in ttys)
    return [f"serial-getty@{name}.service" for name in ttys] + ["nvgetty.service"] * on_jetson_uart


def _rules(manifest: Manifest) -> str:
    """ModemManager would send AT commands to each new serial port."""
    return _DEVICE_RULES + "".join(
        f'SUBSYSTEM=="tty", {key}=="{port.removeprefix("/dev/")}", ENV{{ID_MM_DEVICE_IGNORE}}="1"\n'
        for port in manifest.ports
        for key in ("KERNEL", "SYMLINK")
    )
