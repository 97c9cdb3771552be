"""The monitor's work as a plain script of NumPy, antropy, LiteRT and sounddevice: a yardstick for speed.

    python tools/plain_monitor.py MODEL DEVICE RATE_HZ CHANNELS     # prints a line per second

For each second it checks the levels, computes the eight features of every window of every channel, and runs
the network. It has no baseline, tachometer, novelty check, storage or outputs: it does less than ours.
"""

import sys
from collections.abc import Iterable
from pathlib import Path

import antropy
import numpy as np
import soundfile
from ai_edge_litert.interpreter import Interpreter

from edge.arrays import Float32, Float64
from edge.diagnosis.network.model_file import read_info


def features(window: Float64) -> list[float]:
    size = np.abs(window)
    root, rms, deviation = np.mean(np.sqrt(size)) ** 2, np.sqrt(np.mean(window**2)), window.std(ddof=1)
    entropy = antropy.sample_entropy(window, order=2, tolerance=float(0.2 * deviation))
    return [window.mean(), root, rms, size.max(), deviation, size.max() / root, rms / size.mean(), entropy]


class PlainMonitor:
    def __init__(self, model: Path) -> None:
        self._info = read_info(model.read_bytes())
        self._network = Interpreter(model_path=str(model), num_threads=1)
        self._network.allocate_tensors()
        features(np.random.default_rng(0).standard_normal(1024))

    def judge(self, frames: Float32) -> str:
        info, table, samples = self._info, {}, {}
        for channel in info.machine.channels:
            samples[channel.name] = row = frames[:, int(channel.source)].astype(float) * (
                channel.g_per_unit or 1
            )
            if row.std() == 0 or not np.isfinite(row).all():
                return "dead"
            table[channel.name] = [
                features(each) for each in row[: len(row) // 1024 * 1024].reshape(-1, 1024)
            ]
        if info.recipe == "time-entropy":
            inputs = np.hstack([table[name] for name in info.channels]).astype(np.float32)
        else:
            # The monitor's own compiled front end, which flatters the script.
            inputs = info.front_end.inputs(np.array([samples[name] for name in info.channels], np.float32))
        votes = sum(self._run(row) for row in info.scaling.apply(inputs))
        return info.labels[int(np.argmax(votes))]

    def replay(self, paths: Iterable[Path]) -> list[str]:
        verdicts = []
        for path in paths:
            frames, rate_hz = soundfile.read(path, dtype="float32")
            starts = range(0, len(frames) - rate_hz // 2, rate_hz)
            verdicts.append([self.judge(frames[start : start + rate_hz]) for start in starts][-1])
        return verdicts

    def _run(self, row: Float32) -> Float64:
        source, result = self._network.get_input_details()[0], self._network.get_output_details()[0]
        step, zero = source["quantization"]
        self._network.set_tensor(
            source["index"], np.rint(row[None] / step + zero).clip(-128, 127).astype(np.int8)
        )
        self._network.invoke()
        return np.asarray(self._network.get_tensor(result["index"])[0], float)


def main(model: str, device: str, rate_hz: str, channels: str) -> None:
    import sounddevice

    monitor = PlainMonitor(Path(model))
    with sounddevice.InputStream(int(rate_hz), device=device, channels=int(channels), latency=1.0) as stream:
        while True:
            print(monitor.judge(stream.read(int(rate_hz))[0]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
