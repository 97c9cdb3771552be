"""What a model's verdict tells the alarm state."""

from collections.abc import Iterator

from edge.diagnosis.evidence import WARNING_INDEX, Evidence
from edge.diagnosis.labels import UNKNOWN, parts_of
from edge.diagnosis.model import Verdict

KEY = "network"


def network_evidence(verdict: Verdict) -> Iterator[Evidence]:
    """Each part of a fault alarms by itself. A verdict that wavers between faults still warns."""
    if verdict.label == UNKNOWN:
        if verdict.trained_point:
            yield Evidence(KEY, WARNING_INDEX, f"network: {verdict.reason}")
        return
    reason = f"network: the gearbox does not look healthy, most like {verdict.label}"
    yield Evidence(KEY, 0.0 if verdict.healthy else WARNING_INDEX, reason)
    named = () if verdict.healthy else parts_of(verdict.label)
    for fault, probability in verdict.faults.items():
        present = fault in named and probability >= 0.5
        reason = f"network: {fault}, with a probability of {probability:.0%}"
        yield Evidence(f"{KEY}/{fault}", float(present), reason, fault)
