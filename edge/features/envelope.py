"""Envelopes in octave bands. Impacts ring a resonance somewhere among them, and beat in its envelope."""

from dataclasses import dataclass, replace

import numpy as np

from edge.arrays import Float32, Float64
from edge.features.orders import Turning, points_per_turn, track
from edge.features.transform import FADE_S, Complex64, Transform, fade_in, fast_length, forward, hann_windowed

BANDS = 5
_TOP_HZ = 24_000.0
_TOP_SHARE_OF_RATE = 0.45
_OVERLAP = 0.1
_ENVELOPE_TOP_HZ = 4000.0
_PLAIN_TOP_HZ = 1000.0
_TONE_LIMIT = 10.0
_TONE_BLOCK = 512
_EDGE_BLOCKS = 16
_FLOOR_CELLS = 32
_PADDING = 2
_TINY = np.float32(1e-20)


def bands_hz(rate_hz: float) -> list[tuple[float, float]]:
    top_hz = min(_TOP_HZ, _TOP_SHARE_OF_RATE * rate_hz)
    return [(top_hz / 2 ** (step + 1), top_hz / 2**step) for step in reversed(range(BANDS))]


def band_words(rate_hz: float, band: int) -> str:
    low_hz, high_hz = bands_hz(rate_hz)[band]
    return f"{low_hz / 1000:.2g} to {high_hz / 1000:.2g} kHz"


@dataclass(frozen=True, eq=False)
class Envelopes:
    transform: Transform
    """A row per channel and band, the bands of a channel together."""
    kurtosis: Float64
    """Of each channel's (rows) signal in each band (columns), without its tones. Noise gives 3."""

    def amplitudes(self) -> Float32:
        """Spectra against frequency, by channel and band. Point k lies at (k + 1) / `period_s` Hz."""
        lines = self.transform.coefficients[:, : self.transform.index(_PLAIN_TOP_HZ)].copy()
        lines[:, 0] = 0
        return 2 * np.abs(hann_windowed(lines)).reshape(len(self.kurtosis), BANDS, -1)

    def prominence(self) -> Float32:
        return prominence(self.amplitudes(), _FLOOR_CELLS * 2)


def envelopes(whole: Transform, rate_hz: float) -> Envelopes:
    channels = len(whole.coefficients)
    kept = round(min(_ENVELOPE_TOP_HZ, rate_hz / 4) * whole.period_s)
    coefficients = np.zeros((channels, BANDS, kept), np.complex64)
    kurtosis = np.empty((channels, BANDS))
    for band, (low_hz, high_hz) in enumerate(bands_hz(rate_hz)):
        envelope = _envelope(whole, low_hz, high_hz)
        edge = round(envelope.shape[1] * min(1.5 * FADE_S / whole.period_s, 0.1))
        end = int(envelope.shape[1] * whole.duration_s / whole.period_s) - edge
        envelope[:, :edge] = envelope[:, end:] = mean = _calm_ends(envelope[:, edge:end])
        squares = np.square(envelope[:, edge:end] / (mean + _TINY))
        m2 = squares.mean(axis=1) + np.float32(1e-9)
        kurtosis[:, band] = 1.5 * np.einsum("ij,ij->i", squares, squares) / squares.shape[1] / m2**2
        lines = forward(envelope)[:, :kept]
        coefficients[:, band, : lines.shape[1]] = lines
    return Envelopes(replace(whole, coefficients=coefficients.reshape(-1, kept)), kurtosis)


def _calm_ends(envelope: Float32) -> Float32:
    """Level the burst that a cut-down tone leaves at each end. Returns each row's mean."""
    block = envelope.shape[1] // (8 * _EDGE_BLOCKS)
    span = block * _EDGE_BLOCKS
    mean: Float32 = envelope[:, span : envelope.shape[1] - span].mean(axis=1, keepdims=True)
    for inwards in (envelope[:, :span], envelope[:, : -span - 1 : -1]) if block else ():
        sums = np.add.reduceat(inwards, np.arange(0, span, block), axis=1)
        # Only what is high all the way from the end: an impact further in stays.
        spoilt = np.logical_and.accumulate(sums > 1.3 * block * mean, axis=1).sum(axis=1)
        for row in np.flatnonzero(spoilt):
            inwards[row, : block * spoilt[row]] = mean[row]
    return mean


def _envelope(whole: Transform, low_hz: float, high_hz: float) -> Float32:
    first, end = whole.index((1 - _OVERLAP) * low_hz), whole.index((1 + _OVERLAP) * high_hz)
    band = whole.coefficients[:, first:end]
    gains = _tone_limits(band)
    fade = fade_in((end - first) // 8)
    gains[:, : len(fade)] *= fade
    gains[:, end - first - len(fade) :] *= fade[::-1]
    length = fast_length(max(1.1 * (end - first), 16))
    gains *= np.float32(2 * length)
    shifted = np.zeros((len(band), length), np.complex64)
    np.multiply(band, gains, out=shifted[:, : end - first])
    return np.abs(np.fft.ifft(shifted)).astype(np.float32, copy=False)


def _tone_limits(band: Complex64) -> Float32:
    """Gains that cut tones down to near the noise around them: a mesh tone would drown the impacts."""
    gains = np.abs(band)
    blocks = gains.shape[1] // _TONE_BLOCK
    body = gains[:, : blocks * _TONE_BLOCK].reshape(len(gains), blocks, _TONE_BLOCK)
    for part in (body, gains[:, None, blocks * _TONE_BLOCK :]):
        if part.size:
            limit = np.sort(part[..., ::8], axis=-1)[..., part.shape[-1] // 16, None] * _TONE_LIMIT + _TINY
            np.maximum(part, limit, out=part)
            np.divide(limit, part, out=part)
    return gains


@dataclass(frozen=True, eq=False)
class EnvelopeSpectrum:
    """By channel, band and order of one shaft."""

    depth: Float32
    """A line's amplitude as a share of the mean envelope."""
    order_step: float
    turns: float
    """Of one record. Lines closer than the inverse of this, in orders, merge."""
    captures: int

    def prominence(self) -> Float32:
        """Each line over the median of its surroundings."""
        return prominence(self.depth, _FLOOR_CELLS * _PADDING)


def prominence(amplitudes: Float32, width: int) -> Float32:
    count = amplitudes.shape[-1]
    width = min(width, count)
    blocks = count // width
    grouped = amplitudes[..., : blocks * width].reshape(*amplitudes.shape[:-1], blocks, width)
    medians = np.sort(grouped[..., ::2], axis=-1)[..., width // 4]
    # Three blocks steady the floor, and a higher block keeps its own, so that a slope makes no line.
    sides = np.concatenate((medians[..., :1], medians, medians[..., -1:]), axis=-1)
    floors = np.maximum(medians, (sides[..., :-2] + medians + sides[..., 2:]) / np.float32(3))
    floors = np.maximum(floors, floors.max(axis=-1, keepdims=True) * np.float32(0.1) + _TINY)
    widths = np.full(blocks, width)
    widths[-1] += count - blocks * width
    ratios: Float32 = amplitudes / np.repeat(floors, widths, axis=-1)
    return ratios


class EnvelopeRecord:
    """The envelopes against one shaft's angle, over as many captures as are added."""

    def __init__(self, top_order: float, speed_hz: float) -> None:
        self._top_order = top_order
        # Filtered capture by capture, a very narrow band would smear one end of it into the other.
        self._tracked_order = max(top_order, 20 / speed_hz)
        self._pieces: list[Float32] = []

    def add(self, envelope: Envelopes, turning: Turning) -> None:
        self._pieces.append(track(envelope.transform, turning, self._tracked_order)[1])

    def spectrum(self) -> EnvelopeSpectrum:
        count = sum(piece.shape[1] for piece in self._pieces)
        length = fast_length(_PADDING * count)
        padded = np.zeros((len(self._pieces[0]), length), np.float32)
        record = np.concatenate(self._pieces, axis=1, out=padded[:, :count])
        mean = record.mean(axis=1, keepdims=True)
        record -= mean
        rising = fade_in(count // 2)
        record[:, : len(rising)] *= rising
        record[:, count - len(rising) :] *= rising[::-1]
        points = points_per_turn(self._tracked_order)
        order_step = points / length
        depth = np.abs(forward(padded)[:, : int(self._top_order / order_step) + 1])
        depth *= np.float32(4 * length / count) / (np.abs(mean) + _TINY)
        return EnvelopeSpectrum(
            depth.reshape(-1, BANDS, depth.shape[1]), order_step, count / points, len(self._pieces)
        )
