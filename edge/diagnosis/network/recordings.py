"""A model's verdict on a whole recording."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from edge.capture import Capture
from edge.diagnosis.evidence import OperatingPoint
from edge.diagnosis.network.labels import UNKNOWN, is_healthy
from edge.diagnosis.network.model import Model, Verdict, parse_model
from edge.errors import naming
from edge.features.sensor_checks import check_channels
from edge.machine import FILE_NAME, plain_machine
from edge.recordings.manifest import Entry
from edge.recordings.recording import lent_machine

_STRAY_SHARE = 0.02
"""A healthy machine gives an `unknown` now and then, so a recording may hold this share, singly."""


@dataclass(frozen=True)
class Diagnosis:
    verdict: str
    confidence: float
    """The network's mean probability for its top label, over the captures with this verdict."""
    faults: dict[str, float]
    """The mean probability of each part of a fault, over the same captures."""
    captures: dict[str, int]
    """How many captures got each verdict."""
    trained_point: bool
    reason: str
    advisory: str | None
    simulated: bool


@dataclass
class _Tally:
    first: Verdict
    first_s: float
    count: int = 0
    confidence: float = 0.0
    faults: Counter[str] = field(default_factory=Counter)


def fitted_entry(entry: Entry, model: Model, warn: Callable[[str], None]) -> Entry:
    """An entry with no machine takes the model's, where the file has exactly the columns that it expects."""
    if entry.machine is not None or not (machine := lent_machine(model.info.machine, entry.path)):
        return entry
    if machine != plain_machine(len(machine.channels)):
        warn(f"{entry.path.parent} has no {FILE_NAME}: taking the model's own channels and scales.")
    return replace(entry, machine=machine)


def diagnose_with(content: bytes, entry: Entry) -> tuple[Diagnosis, list[str]]:
    """The diagnosis by a model file's content, and any warnings. For the workers of a batch."""
    model, warnings = _model_of_thread(content, threading.get_ident()), list[str]()
    return diagnose_entry(fitted_entry(entry, model, warnings.append), model), warnings


@lru_cache(maxsize=64)
def _model_of_thread(content: bytes, _thread: int) -> Model:
    return parse_model(content)


def diagnose_entry(entry: Entry, model: Model) -> Diagnosis:
    """Healthy only if all of it is: otherwise the commonest other verdict."""
    recording, point = entry.open(), OperatingPoint(entry.speed_hz, entry.load)
    tallies: dict[str, _Tally] = {}
    before, lasting = "", False
    with naming(entry.path):
        model.check_wiring(recording.wiring)
        for capture in recording.captures():
            verdict = _judge(capture, model, point)
            tally = tallies.setdefault(verdict.label, _Tally(verdict, capture.first_index / capture.rate_hz))
            tally.count += 1
            tally.confidence += verdict.confidence
            tally.faults.update(verdict.faults)
            lasting |= verdict.label == UNKNOWN and (before == UNKNOWN or not verdict.top_label)
            before = verdict.label
    counts = {label: tally.count for label, tally in tallies.items()}
    label = _overall(counts, lasting)
    tally, total = tallies[label], sum(counts.values())
    share = (
        f"{tally.count} of {total} captures, the first at {tally.first_s:.0f} s"
        if tally.count < total
        else ""
    )
    return Diagnosis(
        verdict=label,
        confidence=tally.confidence / tally.count,
        faults={fault: tally.faults[fault] / tally.count for fault in model.faults},
        captures=counts,
        trained_point=tally.first.trained_point,
        reason="; ".join(filter(None, (share, tally.first.reason))),
        advisory=model.foreign_to(recording.wiring),
        simulated=recording.wiring.simulated,
    )


def sensor_faults(capture: Capture, channels: Sequence[str], speed_hz: float | None) -> tuple[str, str]:
    """What makes one of `channels` unusable, and what lesser trouble one has. Empty where there is none."""
    checks = [check for check in check_channels(capture, speed_hz) if check.name in channels]
    texts = {
        c.usable: f"channel {c.name}: {', '.join(p.text for p in c.problems)}" for c in checks if c.problems
    }
    return texts.get(False, ""), texts.get(True, "")


def _judge(capture: Capture, model: Model, point: OperatingPoint) -> Verdict:
    verdict = model.judge(capture, point)
    blind, clipped = sensor_faults(capture, model.info.channels, point.speed_hz)
    # Clipping cuts off the very impacts that a fault would show.
    if reason := blind or (verdict.healthy and clipped):
        nothing = dict.fromkeys(model.faults, 0.0)
        return Verdict(UNKNOWN, 0.0, False, nothing, verdict.trained_point, reason)
    return verdict


def _overall(counts: dict[str, int], lasting: bool) -> str:
    stray = not lasting and counts.get(UNKNOWN, 0) <= _STRAY_SHARE * sum(counts.values())
    return max(
        (label for label in counts if not (stray and label == UNKNOWN)),
        key=lambda label: (not is_healthy(label), counts[label], label != UNKNOWN),
    )
