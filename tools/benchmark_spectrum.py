"""Time the averaged spectrum beside scipy.signal.welch, on one core and on every vector path."""

from functools import partial

import numpy as np
from scipy.signal import welch
from timing import best_cpu_s, on_path

from edge.arrays import Float32
from edge.features.spectra import mean_power_spectrum
from edge.kernels import dsp


def compare(capture: Float32, segment: int) -> None:
    peer = partial(welch, capture, fs=segment, nperseg=segment)
    ours = partial(mean_power_spectrum, capture, segment)
    np.testing.assert_allclose(ours(), peer()[1], rtol=2e-3)
    peer_s, *ours_s = best_cpu_s(peer, *(partial(on_path, path, ours) for path in dsp.usable_paths()))
    cells = "".join(f"{1e6 * s:9.0f} {peer_s / s:4.0f}x" for s in ours_s)
    print(f"{capture.shape!s:12}{segment:8}{1e6 * peer_s:9.0f}{cells}", flush=True)


def main() -> None:
    titles = "".join(f"{path:>15}" for path in dsp.usable_paths())
    print(f"Microseconds of CPU a capture\n{'capture':12}{'segment':>8}{'welch':>9}{titles}")
    random = np.random.default_rng(0)
    for shape in ((1, 20_480), (2, 66_670)):
        compare(random.standard_normal(shape, np.float32), 1024)
    for shift in range(10):
        compare(random.standard_normal((4, 96_000), np.float32), 64 << shift)


if __name__ == "__main__":
    main()
