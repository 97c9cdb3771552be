"""Whether a capture, and its operating point, are like those of the training data.

A network is confident about faults that it has never seen, and int8 inputs saturate. So the test is a
distance, taken before quantising, from the capture's signature to those remembered for the network's label.
"""

from collections.abc import Sequence

import numpy as np

from edge.arrays import Float32
from edge.diagnosis.evidence import OperatingPoint
from edge.diagnosis.model_file import Familiarity

SPEED_TOLERANCE = 0.04
"""A motor's slip moves the speed this far from its nominal value."""
LOAD_TOLERANCE = 0.1


class Memory:
    def __init__(self, familiarity: Familiarity) -> None:
        self._weights = familiarity.weights.read()
        references = familiarity.references.read().astype(np.float32)
        labels = np.array(familiarity.reference_labels)
        self._references = [references[labels == label] for label in range(len(familiarity.limits_db))]

    def distance_db(self, signature: Float32, label: int) -> float:
        return float(distances_db(signature, self._references[label], self._weights).min())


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
