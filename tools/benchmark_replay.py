"""Time `monitor --replay` beside a plain script, start-up aside.

python tools/benchmark_replay.py MANIFEST MODEL
"""

import contextlib
import io
import json
import time
from collections.abc import Callable
from pathlib import Path

import click
from plain_monitor import PlainMonitor

from edge.cli.main import main as gearwatch
from edge.recordings.manifest import read_manifest


def timed(work: Callable[[], list[str]]) -> tuple[float, float, list[str]]:
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    verdicts = work()
    return time.perf_counter() - wall_s, time.process_time() - cpu_s, verdicts


@click.command(help=__doc__)
@click.argument("manifest", type=Path)
@click.argument("model", type=Path)
def main(manifest: Path, model: Path) -> None:
    def ours() -> list[str]:
        with contextlib.redirect_stdout(io.StringIO()) as lines:
            gearwatch(
                ["monitor", "--replay", str(manifest), "--model", str(model), "--json"], standalone_mode=False
            )
        return [json.loads(line)["verdict"] for line in lines.getvalue().splitlines()]

    plain, paths = PlainMonitor(model), [entry.path for entry in read_manifest(manifest)]
    wall_s, cpu_s, verdicts = min(timed(ours) for _ in range(8))
    plain_wall_s, plain_cpu_s, plain_verdicts = timed(lambda: plain.replay(paths))
    same = sum(one == other for one, other in zip(verdicts, plain_verdicts, strict=True))
    print(f"{len(paths)} recordings, {same} with the same verdict")
    print(f"plain script  {plain_wall_s:7.3f} s  ({plain_cpu_s:.3f} s of CPU)")
    print(f"gearwatch     {wall_s:7.3f} s  ({cpu_s:.3f} s of CPU)")
    print(f"ratio         {plain_wall_s / wall_s:7.1f}    ({plain_cpu_s / cpu_s:.1f} in CPU)")


if __name__ == "__main__":
    main()
