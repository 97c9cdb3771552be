"""CPU time of the sensor checks and speed tracking per capture, and the simulator's pace.

python tools/benchmark_checks.py [MANIFEST...]
"""

import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from edge.capture import Capture
from edge.features.sensor_checks import check_channels
from edge.features.speed import SpeedTracker
from edge.recordings.manifest import read_manifest
from training.simulator.rig import Rig

ROUNDS = 15
CAPTURES = 40


def best_ms(work: Callable[[], object], count: int) -> float:
    times_s = []
    for _ in range(ROUNDS):
        start = time.process_time()
        work()
        times_s.append(time.process_time() - start)
    return 1000 * min(times_s) / count


def report(name: str, captures: Sequence[Capture]) -> None:
    tachometer = captures[0].wiring.machine.tachometer
    tracker = SpeedTracker(tachometer.pulses_per_rev if tachometer else 1)
    checks_ms = best_ms(lambda: [check_channels(capture) for capture in captures], len(captures))
    speed_ms = best_ms(lambda: [tracker.update(capture) for capture in captures], len(captures))
    print(f"{name}: checks {checks_ms:.2f} ms, speed {speed_ms:.2f} ms a capture")


def main() -> None:
    for rig in (Rig(), Rig(state="crack+inner-race"), Rig(rate_hz=96_000, accelerometers=4)):
        name = f"simulated, {rig.state}, {rig.accelerometers} channels at {rig.rate_hz:g} Hz"
        print(f"{name}: {1000 / best_ms(partial(rig.read, int(rig.rate_hz)), 1):.0f} times real time")
        report(name, [rig.capture() for _ in range(CAPTURES)])
    for manifest in sys.argv[1:]:
        entries = read_manifest(Path(manifest))
        spread = entries[:: 1 + len(entries) // 12]
        report(manifest, [capture for entry in spread for capture in entry.open().captures()])


if __name__ == "__main__":
    main()
