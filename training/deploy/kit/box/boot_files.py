"""Edits of the boot loader's files. `flash` makes them on a card, so that its first boot needs no restart."""

import re
from collections.abc import Collection
from pathlib import Path

from training.deploy.kit.box.manifest import FOLDER_NAME, Manifest

BOOT_MOUNT = "/boot/firmware"
HOOK_SCRIPT = f"{BOOT_MOUNT}/{FOLDER_NAME}/first-boot.sh"
RUN_HOOK = f"systemd.run={HOOK_SCRIPT}"
# By itself, systemd.run boots into nothing else and then powers off. This makes it a part of a usual boot.
USUAL_BOOT = (
    "systemd.run_success_action=none systemd.run_failure_action=none "
    "systemd.unit=multi-user.target systemd.wants=kernel-command-line.service"
)
KERNEL_HOOK = re.compile(f" {re.escape(RUN_HOOK)}(?: {re.escape(USUAL_BOOT)})?")

_HEADER_UART = {"serial0", "ttyAMA0", "ttyS0"}
_BEGIN, _END = "# gearwatch: begin", "# gearwatch: end"


def read_text(path: Path) -> str:
    """With its line ends, and with every byte kept for `encode`."""
    return path.read_bytes().decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def tty_names(manifest: Manifest) -> set[str]:
    return {port.rpartition("/")[2] for port in manifest.ports}


def pi_files(boot: Path, manifest: Manifest) -> dict[str, str]:
    """cmdline.txt and config.txt as the kit needs them."""
    names = tty_names(manifest)
    consoles = names | _HEADER_UART if names & _HEADER_UART else names
    return {
        "cmdline.txt": without_consoles(read_text(boot / "cmdline.txt"), consoles),
        "config.txt": _with_buses(read_text(boot / "config.txt"), names, manifest.spi),
    }


def without_consoles(text: str, names: Collection[str]) -> str:
    for name in names:
        setting = rf"console={re.escape(name)}(,\S*)?(?!\S)"
        text = re.sub(rf"[ \t]+{setting}|(?<!\S){setting} *", "", text)
    return text


def _with_buses(text: str, names: set[str], spi: bool) -> str:
    lines = ["dtparam=spi=on"] * spi
    if names & _HEADER_UART:
        # On a Pi 5, serial0 is the debug connector until the console alias moves to the header.
        lines += ["enable_uart=1", "[pi5]", "dtparam=uart0=on", "dtparam=uart0_console=on", "[all]"]
    if names & {"serial0", "ttyAMA0"}:
        # On a Pi 3 or 4, Bluetooth has the full UART, and the header one without parity.
        lines += [line for model in ("pi3", "pi4") for line in (f"[{model}]", "dtoverlay=disable-bt")]
        lines += ["[all]"]
    block = "\n".join([_BEGIN, "[all]", *lines, _END, ""]) if lines else ""
    if found := re.search(rf"{_BEGIN}\r?\n.*?{_END}\r?\n?", text, re.DOTALL):
        return text[: found.start()] + block + text[found.end() :]
    return text + "\n" * bool(block and not text.endswith("\n")) + block
