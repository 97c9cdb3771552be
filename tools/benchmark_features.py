"""Time the eight features and Sample Entropy beside antropy, on one core and on every vector path.

python tools/benchmark_features.py [RECORDING...] [--command]
"""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import antropy
import click
import numpy as np
from numpy.typing import NDArray
from timing import best_cpu_s, on_path

import edge
from edge.features.time_entropy import WINDOW, windows_of
from edge.kernels import dsp
from edge.machine import find_machine
from edge.recordings.audio import write_audio
from edge.recordings.recording import open_recording

# Enough different windows that the branch predictor cannot learn them.
SAMPLES = 32 * WINDOW

PLAIN_SCRIPT = """
import sys, antropy, numpy as np, soundfile
frames, rate = soundfile.read(sys.argv[1])
for channel in frames.T.copy():
    x = channel[: len(channel) // 1024 * 1024].reshape(-1, 1024)
    size, deviation = np.abs(x), x.std(1, ddof=1)
    root, rms, peak = np.sqrt(size).mean(1) ** 2, np.sqrt((x * x).mean(1)), size.max(1)
    entropy = [antropy.sample_entropy(w, tolerance=0.2 * float(d)) for w, d in zip(x, deviation)]
    columns = x.mean(1), root, rms, peak, deviation, peak / root, rms / size.mean(1), entropy
    np.savetxt(sys.stdout, np.column_stack(columns), "%.10g", ",")
"""
MEMORY_SCRIPT = """
import re, numpy as np, edge
def peak_kb(): return int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
x, entropy = np.random.default_rng(0).normal(size=65536), edge.sample_entropy
before = peak_kb()
entropy(x)
print(f"65,536 samples add {(peak_kb() - before) / 1024:.1f} MB to the process's peak memory")
"""


def signals(recordings: Sequence[Path]) -> Iterator[tuple[str, NDArray[Any]]]:
    for path in recordings:
        stretch = next(open_recording(path, find_machine(path)).stretches(SAMPLES))
        yield path.parent.name or path.name, stretch.samples_g[-1]
    random = np.random.default_rng(0)
    noise = random.normal(size=SAMPLES)
    synthetic = {
        "noise": noise,
        "tone": np.sin(0.1 * np.arange(SAMPLES)) + 0.01 * noise,
        "ADC steps": np.round(3 * noise),
        "spikes": noise + 1e4 * (random.random(SAMPLES) < 0.002),
        "heavy tails": random.standard_cauchy(SAMPLES),
        "sorted": np.sort(noise),
        "DC offset": noise + 1e4,
    }
    for name, samples in synthetic.items():
        yield name, samples.astype(np.float32)


def compare(name: str, windows: NDArray[Any], rounds: int) -> None:
    # antropy matches on `<`, so the next float up makes its counts the same.
    tolerances = np.nextafter(0.2 * windows.std(axis=1, ddof=1, dtype=np.float64), np.inf).tolist()

    def peer() -> list[float]:
        return [antropy.sample_entropy(x, tolerance=r) for x, r in zip(windows, tolerances, strict=True)]

    def one_by_one() -> list[float]:
        return [edge.sample_entropy(x) for x in windows]

    np.testing.assert_allclose(one_by_one(), peer(), rtol=1e-9, atol=1e-12)
    ours = (partial(edge.time_entropy_features, windows), one_by_one)
    rivals = [partial(on_path, path, function) for path in dsp.usable_paths() for function in ours]
    peer_us, *ours_us = (1e6 * s / len(windows) for s in best_cpu_s(peer, *rivals, rounds=rounds))
    cells = "".join(f"{us:12.1f} {peer_us / us:4.0f}x" for us in ours_us)
    print(f"{name:14}{windows.shape[1]:7}{peer_us:11.0f}{cells}", flush=True)


def process_cpu_s(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare_command(seconds: int = 60, rate_hz: int = 96_000, channels: int = 4) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "long.wav"
        write_audio(path, np.random.default_rng(0).normal(0, 0.1, (seconds * rate_hz, channels)), rate_hz)
        peer_s = process_cpu_s(sys.executable, "-c", PLAIN_SCRIPT, path)
        ours_s = process_cpu_s(Path(sys.executable).with_name("gearwatch"), "features", path)
    print(
        f"{seconds} s of {channels} channels at {rate_hz} Hz, CPU of the whole process: plain script "
        f"{peer_s:.1f} s, gearwatch features {ours_s:.2f} s, {peer_s / ours_s:.0f}x"
    )


@click.command(help=__doc__)
@click.argument("recordings", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--command", is_flag=True, help="Time `gearwatch features` on a long WAV file instead.")
def main(recordings: tuple[Path, ...], command: bool) -> None:
    if command:
        compare_command()
        return
    titles = "".join(
        f"{f'{path} {call}':>18}" for path in dsp.usable_paths() for call in ("features", "entropy")
    )
    print(f"Microseconds of CPU a window\n{'signal':14}{'length':>7}{'antropy':>11}{titles}")
    for name, samples in signals(recordings):
        compare(name, windows_of(samples), rounds=9)
    noise = np.random.default_rng(1).normal(size=65_536)
    for length in (256, 4096, 65_536):
        compare("noise", windows_of(noise, length), rounds=2 if length > 4096 else 5)
    subprocess.run([sys.executable, "-c", MEMORY_SCRIPT], check=True)


if __name__ == "__main__":
    main()
