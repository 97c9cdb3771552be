"""From a received update to a filled spare slot. This runs in a process of its own."""

from dataclasses import replace
from pathlib import Path

from msgspec.structs import asdict

from edge.capture import Wiring
from edge.config import Config
from edge.storage.store import BASELINE_NAME
from edge.update import checks
from edge.update.package import Header, open_body
from edge.update.release import Release
from edge.update.slots import Staged, fill_slot


def stage(
    header: Header, body: Path, slot: Path, running: Config, kept: list[str], wiring: Wiring | None
) -> Staged:
    """`kept` names the settings that stay as they are. `wiring` is the running one, if the ADC works."""
    parts = open_body(header, body.read_bytes())
    old = Release.read(running)
    new = parts.applied_to(old)
    new = replace(new, config=new.config.changed(**{name: asdict(running)[name] for name in kept}))
    expected = checks.expected_wiring(new, old, wiring)
    warnings = checks.check_release(new, expected)
    baseline = Path(running.state) / BASELINE_NAME
    warnings += checks.baseline_notes(
        new, old, expected, baseline.read_bytes() if baseline.exists() else None
    )
    warnings += checks.loss_notes(new, old)
    if parts.config and parts.config.console not in (None, running.console):
        warnings.append("`console` stays as it is: only a kit changes it")
    if new.machine.name != old.machine.name:
        warnings.insert(0, f"this box watches {old.machine.name!r}, and would become {new.machine.name!r}")
    return Staged(fill_slot(slot, new.files()), checks.changes(new, old), warnings)
