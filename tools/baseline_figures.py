"""The baseline on the real recordings, through the installed command.

python tools/baseline_figures.py ../shared/data
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from edge.diagnosis.evidence import WARNING_INDEX
from edge.recordings.manifest import Entry, read_manifest, write_manifest

Line = dict[str, Any]


def replay(manifest: Path, state: Path, *options: object) -> list[Line]:
    command = [Path(sys.executable).with_name("gearwatch"), "monitor", "--json", "--replay", manifest]
    arguments = map(str, (*command, "--state", state, *options))
    output = subprocess.run(list(arguments), check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def phm_states(folder: Path, scratch: Path, days_later: int = 0) -> dict[str, list[Line]]:
    """Learns healthy run 1. Then each label's other recordings, from a fresh copy of the learned state."""
    entries = read_manifest(folder / "manifest.csv")
    learned = [entry for entry in entries if entry.label == "healthy" and entry.cells["run"] == "1"]

    def run(name: str, chosen: Sequence[Entry], *options: object) -> list[Line]:
        rows = [{**entry.cells, "file": entry.path.resolve()} for entry in chosen]
        if days_later and not options:
            # A replay's time passes only between its recordings, so a healthy one goes first.
            rows = [{**row, "time": f"2024-01-{1 + days_later:02}T{at:02}:00"} for at, row in enumerate(rows)]
            rows.insert(0, {**learned[0].cells, "file": learned[0].path.resolve(), "time": "2024-01-01"})
        write_manifest(scratch / f"{name}.csv", rows)
        return replay(scratch / f"{name}.csv", scratch / name, "--machine", folder / "machine.toml", *options)

    run("learned", learned, "--learn", len(learned))
    states = {}
    for label in dict.fromkeys(str(entry.label) for entry in entries):
        shutil.copytree(scratch / "learned", scratch / label)
        states[label] = run(label, [e for e in entries if e.label == label and e not in learned])[
            bool(days_later) :
        ]
    return states


def first_with(lines: Sequence[Line], *conditions: str) -> int | None:
    return next((number for number, line in enumerate(lines) if line["condition"] in conditions), None)


def main() -> None:
    data = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        lines = replay(data / "ims" / "manifest.csv", Path(scratch), "--learn", 100)
    for condition in ("WARNING", "ALARM"):
        if (number := first_with(lines, condition)) is not None:
            print(f"ims: {condition} at {lines[number]['file']}: {lines[number]['reasons'][0]}")
    for days_later, name in product((0, 3), ("phm-spur", "phm-helical")):
        with tempfile.TemporaryDirectory() as scratch:
            states = phm_states(data / name, Path(scratch), days_later)
        print(f"{name}, {days_later} days after learning:")
        for label, lines in states.items():
            indices = [max(line["health"].values(), default=0.0) for line in lines]
            number = first_with(lines, "WARNING", "ALARM")
            print(
                f"  {label}: {'nothing' if number is None else f'raised by recording {number + 1}'}, "
                f"ends {lines[-1]['condition']}; index {min(indices):.2f} to {max(indices):.2f}, "
                f"at a warning in {sum(index >= WARNING_INDEX for index in indices)} of {len(lines)}"
            )


if __name__ == "__main__":
    main()
