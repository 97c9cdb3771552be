"""Making an update, for the box at the cable or for a file."""

from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.diagnosis.network.model import load_model
from edge.diagnosis.network.model_file import read_info
from edge.errors import InputError
from edge.link.client import Link
from edge.link.sending import Pushed, Sender, send
from edge.machine import read_machine
from edge.update.checks import check_release, foreign_note
from edge.update.package import Package, Parts, sign
from edge.update.release import MACHINE_NAME, MODEL_NAME, Release, portable
from training.deploy.site import now_ms, read_site


def read_parts(
    config_path: Path | None = None, machine_path: Path | None = None, model_path: Path | None = None
) -> Parts:
    """Settings bring the machine and the model that they name."""
    if config_path:
        release, _ = read_site(config_path, machine_path, model_path)
        names = {"machine": MACHINE_NAME, "model": MODEL_NAME if release.model else None}
        config = portable(release.config).changed(console=release.config.console, **names)
        return Parts(config, release.machine, release.model)
    model = load_model(model_path).content if model_path else None
    machine = read_machine(machine_path) if machine_path else None
    return Parts(None, machine, model)


def notes_without_box(parts: Parts) -> list[str]:
    if parts.config and parts.machine:
        return check_release(Release(parts.config, parts.machine, parts.model))
    if parts.model and read_info(parts.model).simulated:
        return [f"on a real sensor, {foreign_note('the model was trained on simulated data')}"]
    return []


def package_for_file(parts: Parts, key: Ed25519PrivateKey, box: str | None) -> Package:
    """Without `box`, for every box that watches the machine which the parts name."""
    machine = parts.machine or read_info(parts.model or b"").machine
    return sign(parts, key, now_ms(), box, machine.name)


def push(link: Link, parts: Parts, key: Ed25519PrivateKey, sender: Sender, box: str | None = None) -> Pushed:
    """`box` is the one that is meant. Only then may the machine get another name."""
    about = link.about()
    if box and box != about.box:
        raise InputError(f"the cable leads to box {about.box}, not {box}. Check the cable and --box.")
    if parts.machine and parts.machine.name != about.machine and not box:
        raise InputError(
            f"the box watches {about.machine!r}, and these settings are for {parts.machine.name!r}. "
            f"If they are meant for it all the same, add --box {about.box}."
        )
    return send(link, sign(parts, key, max(now_ms(), about.sequence + 1), about.box, about.machine), sender)
