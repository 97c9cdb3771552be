"""Run the real daemon through a day of simulated healthy running, as fast as the simulator goes.

    python tools/soak.py [--hours 24]

Speed and an unmeasured load change every few minutes, with a standstill now and then. A model trained at
25 and 30 Hz judges while the baseline learns. With `--learn bench` the baseline freezes within minutes and
judges too, and the load stays put, as a minute cannot learn its spread. It fails on any warning, alarm
or FAILURE.
"""

import random
import tempfile
from collections import Counter
from pathlib import Path

import click
from running import Running, memory_mb, write_settings

from edge.recordings.manifest import read_manifest
from training.options import Options
from training.pipeline import train_model
from training.simulator.data_set import Plan, write_data_set
from training.simulator.rig import Rig
from training.simulator.source import Controls, write_controls


def written_bytes(pid: int) -> int:
    """Whole pages that the process has sent to the disk, as the kernel counts them."""
    counts = dict(line.split(": ") for line in Path(f"/proc/{pid}/io").read_text().splitlines())
    return int(counts["write_bytes"])


@click.command(help=__doc__)
@click.option("--hours", default=24.0)
@click.option("--seed", default=0)
@click.option("--learn", type=click.Choice(["turbine", "bench"]), default="turbine")
def main(hours: float, seed: int, learn: str) -> None:
    chance, conditions, memory = random.Random(seed), Counter[str](), list[str]()
    with tempfile.TemporaryDirectory(dir=".") as name:
        folder = Path(name).absolute()
        entries = read_manifest(write_data_set(folder / "rig", Plan(mountings=1)))
        (folder / "m.tflite").write_bytes(train_model(entries, Options(hold_out=None)).content)
        source = {"kind": "simulator", "pace": 1000, "seed": 99 + seed, "follow": "setting"}
        config = write_settings(
            folder, Rig().machine, source=source, model="m.tflite", baseline={"learn": learn}
        )
        write_controls(folder / "setting", Controls(30, 1))
        with Running(config) as monitor:
            next_change_s = 0.0
            while (line := monitor.until())["elapsed_s"] < hours * 3600:
                monitor.seen.clear()
                conditions[f"{line['instrument']} {line['condition']}"] += 1
                if line["findings"] or line["instrument"] == "FAILURE":
                    raise click.ClickException(
                        f"after {line['elapsed_s']:.0f} s at {line['speed_hz']} Hz: {line['reasons']}"
                    )
                if line["elapsed_s"] >= next_change_s:
                    next_change_s += chance.uniform(120, 600)
                    speed_hz = chance.uniform(22, 33) * (chance.random() > 0.05)
                    load = 1.0 if learn == "bench" else chance.uniform(0.5, 1)
                    write_controls(folder / "setting", Controls(speed_hz, load))
                if line["elapsed_s"] >= (len(memory) + 1) * hours * 3600 / 8.01:
                    memory.append(f"{memory_mb(monitor.pids()[:1]):.1f}")
            took_s, written = line["arrived_s"] - monitor.started_s, written_bytes(monitor.process.pid)
    print(f"{hours:g} h in {took_s:.0f} s with no warning or alarm: {dict(conditions)}")
    print(f"the monitor's memory in MB, at each eighth of the time: {', '.join(memory)}")
    print(f"written to the disk: {written / 1e6 * 24 / hours:.1f} MB a day")


if __name__ == "__main__":
    main()
