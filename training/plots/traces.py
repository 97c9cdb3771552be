"""A recording reduced to what a plot can show, in constant memory."""

import numpy as np

from edge.arrays import Float32, Float64, Indices
from edge.capture import Capture
from edge.features.indicators import Readings
from edge.features.spectra import mean_power_spectrum

_MOST_COLUMNS = 4000
_FINEST_HZ = 4.0


class Traces:
    def __init__(self) -> None:
        self.duration_s = 0.0
        self.extremes_g: Float32 = np.empty((0, 0, 2), np.float32)
        """The lowest and highest sample, by channel and column of time."""
        self.edges_s: Float64 = np.empty(0)
        self.power_g2: Float64 | None = None
        self.envelope_g: Float32 | None = None
        """The first capture's envelope spectra against frequency, for a machine with no bearings."""
        self.envelope_step_hz = 1.0
        self._column = self._segment = self._spectra = 0

    def __call__(self, capture: Capture, readings: Readings) -> None:
        if not self._column:
            self._column = max(capture.frames // 1000, 1)
            self._segment = 2 ** int(np.log2(min(capture.rate_hz / _FINEST_HZ, capture.frames)))
            self.extremes_g = np.empty((len(capture.samples_g), 0, 2), np.float32)
        self._add_extremes(capture)
        if capture.frames >= self._segment:
            power_g2 = mean_power_spectrum(capture.samples_g, self._segment).astype(np.float64)
            self._spectra += 1
            before_g2 = power_g2 if self.power_g2 is None else self.power_g2
            self.power_g2 = before_g2 + (power_g2 - before_g2) / self._spectra
        if self.envelope_g is None and readings.broadband:
            self.envelope_g = readings.broadband.envelopes.amplitudes()
            self.envelope_step_hz = 1 / readings.broadband.envelopes.transform.period_s

    def _add_extremes(self, capture: Capture) -> None:
        starts = np.arange(0, capture.frames, self._column)
        self.extremes_g = np.hstack(
            (self.extremes_g, _extremes(capture.samples_g, capture.samples_g, starts))
        )
        self.edges_s = np.append(self.edges_s, (capture.first_index + starts) / capture.rate_hz)
        self.duration_s += capture.duration_s
        if len(self.edges_s) > _MOST_COLUMNS:
            self._column *= 2
            # Columns of equal time, however many there are to a capture by now.
            starts = np.unique(
                np.searchsorted(self.edges_s, np.linspace(0, self.edges_s[-1], _MOST_COLUMNS // 2))
            )
            self.extremes_g = _extremes(self.extremes_g[..., 0], self.extremes_g[..., 1], starts)
            self.edges_s = self.edges_s[starts]


def _extremes(lows: Float32, highs: Float32, starts: Indices) -> Float32:
    return np.stack((np.minimum.reduceat(lows, starts, 1), np.maximum.reduceat(highs, starts, 1)), axis=-1)
