"""What a label means: healthy, or the parts of a fault joined by `+`."""

from collections.abc import Iterable

UNKNOWN = "unknown"
"""The verdict on a capture that resembles nothing the model was trained on. Never a label."""

_HEALTHY = frozenset({"healthy", "normal"})


def is_healthy(label: str) -> bool:
    return label.strip().casefold() in _HEALTHY


def parts_of(label: str) -> tuple[str, ...]:
    return () if is_healthy(label) else tuple(part.strip() for part in label.split("+"))


def faults_of(labels: Iterable[str]) -> tuple[str, ...]:
    """The distinct parts of the labels, in alphabetical order."""
    return tuple(sorted({part for label in labels for part in parts_of(label)}))
