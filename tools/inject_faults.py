"""Kill the monitor at random moments while its disk fills and empties, and check what it kept.

    sudo .venv/bin/python tools/inject_faults.py [--kills 200]

Each life of the monitor runs the simulator far ahead of real time, with a gross limit that it soon passes.
An alarm that the monitor has shown must stand at the next start, unless it was reset; every event that
was once read from the database must still be there; and the database must pass SQLite's integrity check.
The state is on a small tmpfs, which needs root to mount. A kill is no power cut: cached pages live on.
"""

import random
import sqlite3
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import click
from running import COMMAND, Running, write_settings

from edge.console.pin import hash_pin
from edge.storage.history import FILE_NAME
from training.simulator.rig import Rig

PIN = "246810"


@contextmanager
def small_disk(megabytes: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder], check=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk: Path) -> None:
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 20))


def committed_events(state: Path) -> set[tuple[object, ...]]:
    """From a copy, so that it is the monitor that recovers the killed database, and on its own disk."""
    with tempfile.TemporaryDirectory() as folder:
        for part in (FILE_NAME, f"{FILE_NAME}-wal"):
            with suppress(FileNotFoundError):
                Path(folder, part).write_bytes((state / part).read_bytes())
        with closing(sqlite3.connect(Path(folder, FILE_NAME))) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            return set(database.execute("SELECT id, elapsed_s, kind, text FROM events"))


def inject(kills: int, seed: int) -> Counter[str]:
    chance, counts = random.Random(seed), Counter[str]()
    with small_disk(100) as disk, tempfile.TemporaryDirectory() as folder:
        state = disk / "state"
        Path(folder, "pin.hash").write_text(hash_pin(PIN))

        def settings(gross_rms_g: float, **source: float) -> Path:
            limits = {name: {"gross_rms_g": gross_rms_g} for name in Rig().machine.channel_names}
            simulator = {"kind": "simulator", "pace": 40, **source}
            return write_settings(
                Path(folder), Rig().machine, source=simulator, state=str(state), limits=limits
            )

        with Running(settings(10, duration_s=2)) as monitor:
            monitor.finish()
        events, latched, full = committed_events(state), False, False
        for kill in range(kills):
            if kill % 3 == 2:
                full = not full
                fill(disk) if full else (disk / "filler").unlink()
            # With an alarm standing the signal is harmless, so that only the latch can show one.
            with Running(settings(10 if latched else 0.1)) as monitor:
                if chance.random() < 0.15:
                    time.sleep(chance.uniform(0, 0.6))
                else:
                    first = monitor.until()
                    assert first["condition"] == "ALARM" or not latched, (
                        f"alarm lost before kill {kill}: {first}"
                    )
                    assert "stored alarms are lost" not in str(first), first
                    counts["starts with the alarm still latched"] += latched
                    monitor.until(lambda line: line["captures"])
                    if latched:
                        _reset(state)
                        latched = False
                        monitor.catch_up()
                        monitor.until(lambda line: line["condition"] != "ALARM")
                        monitor.seen.clear()
                    time.sleep(chance.uniform(0, 0.25))
                monitor.process.kill()
                shown = any(line["condition"] == "ALARM" for line in monitor.finish())
                assert "Traceback" not in monitor.errors, monitor.errors
            counts["alarms raised on a full disk"] += shown and not latched and full
            counts["alarms raised"] += shown and not latched
            latched |= shown
            before, events = events, committed_events(state)
            assert before <= events, f"events lost at kill {kill}: {before - events}"
            assert not list(state.glob("*corrupt*"))
            counts.update({"kills": 1, "kills on a full disk": full})
        counts["events kept"] = len(events)
    return counts


def _reset(state: Path) -> None:
    done = subprocess.run(
        [COMMAND, "console", "--state", state, "reset"], input=f"{PIN}\nyes\n", text=True, capture_output=True
    )
    assert "Reset." in done.stdout, done


@click.command(help=__doc__)
@click.option("--kills", default=200)
@click.option("--seed", default=0)
def main(kills: int, seed: int) -> None:
    for what, count in inject(kills, seed).items():
        print(f"{count:6} {what}")
    print("No latched alarm and no committed event was lost, and the store opened every time.")


if __name__ == "__main__":
    main()
