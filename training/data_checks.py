"""Whether the data can support a model."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from edge.arrays import Indices
from edge.diagnosis.evidence import OperatingPoint
from edge.diagnosis.network.labels import is_healthy
from edge.diagnosis.network.novelty import same_point
from edge.errors import InputError
from edge.sampling.resample import RATE_TOLERANCE
from training.dataset import Dataset

LEAST_CAPTURES = 3
"""Per label. Fewer show nothing of how one state varies, which the `unknown` limits need."""

_Value = TypeVar("_Value", bound=Hashable)


def check_labels(labels: Sequence[str]) -> None:
    if len(labels) < 2:
        raise InputError(
            f"there is only one label, {labels[0]!r}, and a network needs two to tell apart. Add recordings "
            "of another state, or let `gearwatch monitor` learn a healthy baseline, which needs no model."
        )


def check_rates(labels: Sequence[str], numbers: Indices, rates_hz: Sequence[float]) -> None:
    """Another rate means another recorder and anti-alias filter, which a network learns before any fault."""
    groups = group_numbers(rates_hz, lambda one, other: abs(one / other - 1) <= RATE_TOLERANCE)
    if pair := _never_together(numbers, groups):
        one, other = (f"{labels[n]!r} ({rates_hz[numbers.tolist().index(n)]:g} Hz)" for n in pair)
        raise InputError(
            f"the labels coincide with sample rates: {one} and {other} share none, so the network would "
            "learn the recorder and not the fault. Record every state at the same rate."
        )


def check_amount(dataset: Dataset, captures: Indices) -> None:
    counts = Counter(dataset.recording_labels[dataset.capture_recordings[captures]].tolist())
    check_labels([dataset.labels[label] for label in counts] or dataset.labels[:1])
    label, count = counts.most_common()[-1]
    if count < LEAST_CAPTURES:
        raise InputError(
            f"too little data: {dataset.labels[label]!r} has {count} of the {LEAST_CAPTURES} captures of 1 s "
            "that each label needs for training, beside any that are held out. Record more of it."
        )


def sensor_doubts(dataset: Dataset) -> list[str]:
    warnings = [
        f"{example.entry.file}: {example.sensor_faults[0]}. Captures left out: {len(example.sensor_faults)}."
        for example in dataset.examples
        if example.sensor_faults
    ]
    if clipped := [example.entry.file for example in dataset.examples if example.clipped]:
        warnings.append(f"a few peaks are clipped in {len(clipped)} recordings, first in {clipped[0]}.")
    return warnings


def without_copies(dataset: Dataset) -> tuple[Dataset, list[str]]:
    """A copy of a training recording would pass for a held-out one."""
    firsts: dict[str, int] = {}
    warnings = []
    for number, example in enumerate(dataset.examples):
        first = firsts.setdefault(example.fingerprint, number)
        twins = f"{example.entry.file} has the same samples as {dataset.examples[first].entry.file}"
        if dataset.recording_labels[first] != dataset.recording_labels[number]:
            raise InputError(f"{twins}, but another label. Take one of them out.")
        if first != number:
            warnings.append(f"{twins}, and is left out.")
    kept = list(firsts.values())
    examples = tuple(dataset.examples[number] for number in kept)
    return replace(dataset, examples=examples, recording_labels=dataset.recording_labels[kept]), warnings


def doubts(dataset: Dataset) -> list[str]:
    warnings = []
    points = [example.point for example in dataset.examples]
    for what, values in (
        ("speeds", [OperatingPoint(speed_hz=point.speed_hz) for point in points]),
        ("loads", [OperatingPoint(load=point.load) for point in points]),
    ):
        known = [number for number, value in enumerate(values) if value != OperatingPoint()]
        groups = group_numbers([values[number] for number in known], same_point)
        if pair := _never_together(dataset.recording_labels[known], groups):
            one, other = (dataset.labels[label] for label in pair)
            warnings.append(
                f"the labels coincide with {what}: {one!r} and {other!r} share none, so the network may "
                f"learn the {what} and not the fault. Record every state at the same {what}."
            )
    if not any(map(is_healthy, dataset.labels)):
        warnings.append("no label is `healthy` or `normal`, so the model can never call a capture healthy.")
    healthy = [example.entry for example in dataset.examples if is_healthy(example.entry.label or "")]
    if len({entry.cells.get("mounting") for entry in healthy}) == 2 and not dataset.simulated:
        warnings.append(
            "the healthy gearbox was recorded in two mountings, so a third will probably be `unknown`. "
            "Record three or more if it will be taken apart again."
        )
    return warnings


def group_numbers(values: Sequence[_Value], agree: Callable[[_Value, _Value], bool]) -> list[int]:
    """A number for each value, shared with the first value that it agrees with."""
    leaders: list[_Value] = []
    numbers: dict[_Value, int] = {}
    for value in dict.fromkeys(values):
        numbers[value] = next((n for n, leader in enumerate(leaders) if agree(leader, value)), len(leaders))
        if numbers[value] == len(leaders):
            leaders.append(value)
    return [numbers[value] for value in values]


def _never_together(labels: Indices, groups: Sequence[int]) -> tuple[int, int] | None:
    """Two labels that have no group in common."""
    seen = {int(label): set(np.array(groups)[labels == label]) for label in np.unique(labels)}
    return next(((a, b) for a in seen for b in seen if a < b and not seen[a] & seen[b]), None)
