"""Whether a capture, and its operating point, are like those of the training data.

A network is confident about faults that it has never seen, and int8 inputs saturate. So the test is a
distance, taken before quantising, from the capture's signature to those remembered for the network's label.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from edge.arrays import Float32
from edge.diagnosis.evidence import OperatingPoint
from edge.diagnosis.network.labels import is_healthy
from edge.diagnosis.network.model_file import ModelInfo

SPEED_TOLERANCE = 0.04
"""A motor's slip moves the speed this far from its nominal value."""
LOAD_TOLERANCE = 0.1
_SAME_SPEED = 0.003


@dataclass(frozen=True, eq=False)
class Traits:
    """What the tests of familiarity need to know of a capture."""

    signature: Float32
    rms_g: Float32
    pulses: Callable[[], Float32]
    """Seldom needed, so computed on demand."""


@dataclass(frozen=True)
class Novelty:
    share: float
    """The signature's distance, as a share of its limit."""
    doubt: str
    """Empty for a familiar capture."""
    trained_point: bool


class Memory:
    def __init__(self, info: ModelInfo) -> None:
        self._info, self._known = info, info.familiarity
        self._weights = self._known.weights.read()
        references = self._known.references.read().astype(np.float32)
        speeds_hz = np.array([speed_hz or np.nan for speed_hz in self._known.reference_speeds_hz])
        owned = [np.array(self._known.reference_labels) == label for label in range(len(info.labels))]
        self._references = [references[rows] for rows in owned]
        self._speeds_hz = [speeds_hz[rows] for rows in owned]

    def assess(self, traits: Traits, label: int, point: OperatingPoint) -> Novelty:
        """Whether the capture is like the training captures of `label`, the network's choice."""
        name, limit_db = self._info.labels[label], self._known.limits_db[label]
        distance_db = float(distances_db(traits.signature, self._references[label], self._weights).min())
        trained = any(same_point(point, each) for each in self._info.points)
        healthy = is_healthy(name)
        if distance_db <= limit_db or (healthy and self._reassembled(traits, distance_db)):
            doubt = self._doubt_of_level(traits.rms_g) if healthy else ""
        else:
            doubt = (
                f"the spectrum lies {distance_db:.2f} dB from the network's choice, {name}, "
                f"and the limit is {limit_db:.2f} dB"
            )
            trained = trained and not (healthy and self._speed_explains(traits, label, point))
        return Novelty(distance_db / limit_db, doubt and f"{self._place(point, trained)}: {doubt}", trained)

    def _reassembled(self, traits: Traits, distance_db: float) -> bool:
        wider = self._known.reassembly
        if wider is None or not distance_db <= wider.limit_db:
            return False
        distances = distances_db(traits.pulses(), wider.references.read(), wider.weights.read())
        return bool(distances.min() <= wider.pulse_limit)

    def _doubt_of_level(self, rms_g: Float32) -> str:
        """The signature is blind to gain."""
        ranges_g = self._known.healthy_rms_g
        for name, level_g, (low_g, high_g) in zip(self._info.channels, rms_g.tolist(), ranges_g, strict=True):
            if not low_g <= level_g <= high_g:
                return f"channel {name} has {level_g:.3g} g RMS, and healthy is {low_g:.3g} to {high_g:.3g} g"
        return ""

    def _speed_explains(self, traits: Traits, label: int, point: OperatingPoint) -> bool:
        """Whether the speed is near a trained one, and yet far enough off to cause the distance.

        Speed moves the tones. Stretching the whole reference by that much overstates the effect a little.
        """
        if not point.speed_hz or self._doubt_of_level(traits.rms_g):
            return False
        ratios = point.speed_hz / self._speeds_hz[label]
        offsets = np.nan_to_num(np.abs(ratios - 1), nan=np.inf)
        nominal = any(each.speed_hz == point.speed_hz for each in self._info.points)
        if nominal or not _SAME_SPEED < offsets.min() < np.inf:
            return False
        if offsets.min() > SPEED_TOLERANCE:
            return True  # Near a stated speed, but not near the one that was measured.
        for row in np.flatnonzero(offsets <= offsets.min() + _SAME_SPEED):
            reference = self._references[label][row]
            channels = reference.reshape(len(self._info.channels), -1)
            bins = np.arange(1, channels.shape[1] + 1)
            stretched = np.ravel([np.interp(bins / ratios[row], bins, channel) for channel in channels])
            rivals = np.stack((traits.signature, stretched), dtype=np.float32)
            distance_db, shift_db = distances_db(reference, rivals, self._weights)
            if distance_db <= np.hypot(self._known.limits_db[label], shift_db):
                return True
        return False

    def _place(self, point: OperatingPoint, trained: bool) -> str:
        if not trained:
            return f"not trained for {describe_point(point)} (trained: {describe_points(self._info.points)})"
        if point.speed_hz is None:
            return "unlike the training data"
        return f"unlike the training data at {describe_point(point)}, a trained operating point"


def levels_g(samples_g: Float32) -> Float32:
    """Each channel's RMS without its DC offset."""
    frames = np.float32(samples_g.shape[1])
    centred = (row - np.einsum("i->", row) / frames for row in samples_g)
    levels: Float32 = np.sqrt(np.array([np.einsum("i,i", row, row) for row in centred], np.float32) / frames)
    return levels


def distances_db(signature: Float32, references: Float32, weights: Float32) -> Float32:
    """The weighted RMS difference from each reference."""
    differences = (references - signature) * weights
    distances: Float32 = np.sqrt(np.einsum("ij,ij->i", differences, differences) / len(weights))
    return distances


def same_point(one: OperatingPoint, other: OperatingPoint) -> bool:
    """Only what is known of both can tell them apart."""
    return _agree(one.speed_hz, other.speed_hz, SPEED_TOLERANCE) and _agree(
        one.load, other.load, LOAD_TOLERANCE
    )


def _agree(one: float | str | None, other: float | str | None, tolerance: float) -> bool:
    if one is None or other is None:
        return True
    if isinstance(one, str) or isinstance(other, str):
        # A name cannot be compared with a number.
        return type(one) is not type(other) or str(one).casefold() == str(other).casefold()
    return abs(one - other) <= tolerance * max(abs(one), abs(other))


def describe_point(point: OperatingPoint) -> str:
    speed = "an unknown speed" if point.speed_hz is None else f"{point.speed_hz:.3g} Hz"
    if point.load is None:
        return speed
    return f"{speed} and load {point.load if isinstance(point.load, str) else format(point.load, 'g')}"


def describe_points(points: Sequence[OperatingPoint]) -> str:
    speeds = sorted({point.speed_hz for point in points if point.speed_hz is not None})
    numbers = sorted({point.load for point in points if isinstance(point.load, int | float)})
    names = sorted({point.load for point in points if isinstance(point.load, str)})
    loads = ", ".join(filter(None, (_span(numbers), *names)))
    return "; ".join(filter(None, (f"{_span(speeds)} Hz" if speeds else "", loads and f"load {loads}")))


def _span(values: Sequence[float]) -> str:
    if len(values) > 6:
        return f"{values[0]:.4g} to {values[-1]:.4g}"
    return ", ".join(f"{value:.4g}" for value in values)
