"""A Raspberry Pi OS boot partition: recognising it, and making its first boot run the kit."""

import re
from pathlib import Path

import yaml

from edge.errors import InputError
from training.deploy.kit.box.boot_files import (
    HOOK_SCRIPT,
    KERNEL_HOOK,
    RUN_HOOK,
    USUAL_BOOT,
    pi_files,
    read_text,
)
from training.deploy.kit.box.manifest import Manifest

_BOOKWORM_FIRST_BOOT = "init=/usr/lib/raspberrypi-sys-mods/firstboot"
_TRIXIE_FIRST_BOOT = "resize"
_COMMAND = f"sh {HOOK_SCRIPT} || true"
_LONGEST_COMMAND_LINE = 1024


def card_target(boot: Path, stated: str | None) -> str:
    """Refuses what is no boot partition of a system that a kit runs on."""
    if missing := [name for name in ("cmdline.txt", "config.txt") if not (boot / name).is_file()]:
        raise InputError(
            f"{boot}: it has no {missing[0]}, so it is no boot partition. "
            "Give the card's `bootfs`, or add --folder."
        )
    if any(boot.glob("kernel7*.img")) or not (any(boot.glob("kernel*.img")) and any(boot.glob("initramfs*"))):
        raise InputError(
            f"{boot}: this is no 64-bit Raspberry Pi OS bookworm or trixie. Write such an image first."
        )
    words = read_text(boot / "cmdline.txt").split()
    seen = "bookworm" if _BOOKWORM_FIRST_BOOT in words else "trixie" if _TRIXIE_FIRST_BOOT in words else None
    if stated == "jetpack6":
        raise InputError(f"{boot}: this is a Raspberry Pi's card. For a Jetson, add --folder.")
    if seen and stated and seen != stated:
        raise InputError(f"{boot}: this card holds {seen}, not {stated}. Leave out --target.")
    if not (name := seen or stated):
        raise InputError(f"{boot}: a card that has booted does not show its release. Give --target.")
    return name


def card_edits(boot: Path, manifest: Manifest) -> dict[str, str]:
    """The new text of the partition's files that must change, by name."""
    texts = pi_files(boot, manifest)
    line, *rest = KERNEL_HOOK.sub("", texts["cmdline.txt"]).splitlines(keepends=True) or [""]
    line = line.rstrip()
    if "root=" not in line:
        raise InputError(f"{boot / 'cmdline.txt'}: its first line names no root. Write the image again.")
    if not (hook := _imager_hook(boot, line) or _cloud_init_hook(boot, line)):
        others = line.find(" systemd.run=")
        line = (
            f"{line} {RUN_HOOK} {USUAL_BOOT}" if others < 0 else f"{line[:others]} {RUN_HOOK}{line[others:]}"
        )
        if len(line) > _LONGEST_COMMAND_LINE:
            raise InputError(f"{boot / 'cmdline.txt'}: it has no room for the first-boot hook. Shorten it.")
    texts |= hook | {"cmdline.txt": "".join([line, "\n", *rest])}
    return {name: text for name, text in texts.items() if text != read_text(boot / name)}


def _imager_hook(boot: Path, line: str) -> dict[str, str]:
    """Inside Imager's script, as the Pi rewrites every /boot/ in a command line that names it."""
    if not re.search(r"systemd\.run=\S*/firstrun\.sh", line):
        return {}
    script = boot / "firstrun.sh"
    text = read_text(script) if script.exists() else ""
    first, _, rest = text.partition("\n")
    if not re.match(r"#!.*\b(ba|da)?sh\b", first):
        raise InputError(
            f"{script}: cmdline.txt runs it, but it is missing or no shell script. Write the image again."
        )
    return {script.name: text if _COMMAND in text else f"{first}\n{_COMMAND}\n{rest}"}


def _cloud_init_hook(boot: Path, line: str) -> dict[str, str]:
    """Empty where cloud-init has read the file already, or where more lines would change its meaning."""
    path = boot / "user-data"
    if _TRIXIE_FIRST_BOOT not in line.split() or not path.is_file():
        return {}
    text = read_text(path)
    if _COMMAND in text:
        return {path.name: text}
    # Unlike runcmd, bootcmd runs again after a power cut in the first boot.
    edited = text + "\n" * (not text.endswith("\n")) + f"bootcmd:\n  - {_COMMAND}\n"
    try:
        before, after = yaml.safe_load(text) or {}, yaml.safe_load(edited)
    except (yaml.YAMLError, ValueError):
        return {}
    if not text.startswith("#cloud-config") or not isinstance(before, dict) or "bootcmd" in before:
        return {}
    return {path.name: edited} if after == before | {"bootcmd": [_COMMAND]} else {}
