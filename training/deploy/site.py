"""A site's settings, machine and model on the desktop, checked and made ready for a box."""

import time
from pathlib import Path

from edge.config import read_config
from edge.diagnosis.network.model import load_model
from edge.update.checks import check_release
from edge.update.release import ISSUED_NAME, Release, portable

BOX_STATE = "/var/lib/gearwatch"


def read_site(
    config_path: Path, machine_path: Path | None = None, model_path: Path | None = None
) -> tuple[Release, list[str]]:
    """The three, checked against each other, and what their user should know."""
    paths = {"machine": machine_path, "model": model_path}
    config = read_config(config_path).changed(**{name: str(path) for name, path in paths.items() if path})
    if config.model:
        load_model(Path(config.model))
    release = Release.read(config)
    return release, check_release(release)


def installed_files(release: Release) -> dict[str, bytes]:
    """What a kit puts into /etc/gearwatch beside pin.hash and update.pub, by file name."""
    config = portable(release.config).changed(state=BOX_STATE, console=release.config.console)
    return Release(config, release.machine, release.model).files() | {ISSUED_NAME: b"%d\n" % now_ms()}


def now_ms() -> int:
    return time.time_ns() // 1_000_000
