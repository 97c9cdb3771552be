"""Time each command as a whole process, with its peak memory, on simulated recordings.

    python tools/benchmark_commands.py small     start-up, a 4 s recording, and an archive of 560
    python tools/benchmark_commands.py long      6 and 60 minutes of 4 channels at 96 kHz (needs 4 GB of disk)

Memory is the largest process's peak RSS, from GNU time.
"""

import subprocess
import tempfile
import time
from contextlib import AbstractContextManager
from pathlib import Path

import click
import numpy as np
import soundfile
from running import COMMAND

from training.simulator.rig import Rig

_RATE_HZ, _PIECE_S = 96_000, 60


def measure(folder: str, line: str, runs: int = 1) -> float:
    best_s = float("inf")
    for _ in range(runs):
        start_s = time.perf_counter()
        command = ["/usr/bin/time", "-f", "%M", str(COMMAND), *line.split()]
        done = subprocess.run(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
        )
        best_s = min(best_s, time.perf_counter() - start_s)
    print(f"{best_s:7.2f} s {int(done.stderr.split()[-1]) * 1024 / 1e6:5.0f} MB  {line}", flush=True)
    return best_s


def scratch() -> AbstractContextManager[str]:
    return tempfile.TemporaryDirectory(dir=".")


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
def small() -> None:
    with scratch() as folder:
        measure(folder, "--help", 5)
        measure(folder, "simulate rig --seed 7")
        measure(folder, "train rig/manifest.csv -o m.tflite")
        one = next(Path(folder).glob("rig/*.wav")).relative_to(folder)
        for command in (
            "inspect",
            "features",
            "diagnose m.tflite",
            "analyze",
            "monitor --model m.tflite --replay",
        ):
            measure(folder, f"{command} {one}", 5)
        for command in ("diagnose m.tflite", "analyze"):
            for jobs in (" --jobs 1", ""):
                measure(folder, f"{command}{' rig/manifest.csv' * 5}{jobs}")
        measure(folder, "evaluate rig/manifest.csv --model m.tflite")
        measure(folder, "demo")


@main.command()
def long() -> None:
    with scratch() as folder:
        rig = f"--rate {_RATE_HZ} --accelerometers 4 --states healthy,crack --speeds 30 --loads 1"
        measure(folder, f"simulate rig {rig} --mountings 1 --repeats 4")
        measure(folder, "train rig/manifest.csv -o m.tflite --hold-out none")
        piece = (Rig(rate_hz=_RATE_HZ, accelerometers=4, seed=7).read(_PIECE_S * _RATE_HZ) * 2**15).astype(
            np.int16
        )
        took_s: dict[str, list[float]] = {"features": [], "diagnose m.tflite": [], "analyze": []}
        for minutes in (6, 60):
            name = f"rig/{minutes}-minutes.wav"
            with soundfile.SoundFile(Path(folder, name), "w", _RATE_HZ, piece.shape[1], "PCM_16") as file:
                for _ in range(minutes * 60 // _PIECE_S):
                    file.write(piece)
            for command, times_s in took_s.items():
                times_s.append(measure(folder, f"{command} {name}"))
        for command, (short_s, long_s) in took_s.items():
            print(f"{command}: ten times the input takes {long_s / short_s:.1f} times as long")


if __name__ == "__main__":
    main()
