"""A model as one of the monitor's judges: what its verdict tells the alarm state."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from edge.capture import Wiring
from edge.config import Config
from edge.diagnosis.baseline.judge import FAULTS
from edge.diagnosis.evidence import WARNING_INDEX, Evidence
from edge.diagnosis.motion import Motion
from edge.diagnosis.network.labels import UNKNOWN, parts_of
from edge.diagnosis.network.model import Model, Verdict, load_model
from edge.diagnosis.observation import Observation
from edge.errors import InputError

KEY = "network"


@dataclass(frozen=True)
class ModelResult:
    verdict: Verdict | None = None
    evidence: tuple[Evidence, ...] = ()
    covered: bool = False
    notes: tuple[str, ...] = ()


class ModelJudge:
    def __init__(self, model: Model) -> None:
        self.model, self.content = model, model.content
        self.digest = hashlib.sha256(model.content).hexdigest()
        self.accepted = False
        self._foreign: str | None = None

    @classmethod
    def load(cls, path: Path) -> "ModelJudge":
        return cls(load_model(path))

    @property
    def advisory(self) -> bool:
        return self._foreign is not None and not self.accepted

    def connect(self, wiring: Wiring) -> None:
        self.model.check_wiring(wiring)
        self._foreign = self.model.foreign_to(wiring)

    def least_rms_g(self) -> Mapping[str, float]:
        return {} if self.advisory else self.model.least_rms_g

    def can_see(self, seen: Observation) -> bool:
        return all(seen.channels[name].usable for name in self.model.info.channels)

    def judge(self, seen: Observation) -> ModelResult:
        if not self.can_see(seen) or seen.motion not in (Motion.STEADY, Motion.SPEED_LOST):
            return ModelResult()
        verdict = self.model.judge(seen.capture, seen.point, seen.features)
        if self.advisory:
            return ModelResult(
                verdict, notes=(f"the verdict is advisory until it is accepted: {self._foreign}",)
            )
        evidence = tuple(_evidence(verdict))
        if seen.motion is Motion.SPEED_LOST:
            # With the operating point unknown, a familiar fault may raise a flag, and nothing may clear.
            return ModelResult(
                verdict, tuple(each for each in evidence if each.level and verdict.label != UNKNOWN)
            )
        return ModelResult(
            verdict, evidence, bool(evidence), () if evidence else (f"network: {verdict.reason}",)
        )


def _evidence(verdict: Verdict) -> Iterator[Evidence]:
    """Each part of a fault alarms by itself. A verdict that wavers between faults still warns."""
    if verdict.label == UNKNOWN:
        if verdict.trained_point:
            yield Evidence(KEY, WARNING_INDEX, f"network: {verdict.reason}")
        return
    reason = f"network: the gearbox does not look healthy, most like {verdict.label}"
    yield Evidence(KEY, 0.0 if verdict.healthy else WARNING_INDEX, reason)
    for fault, probability in verdict.faults.items():
        present = fault in parts_of(verdict.label) and probability >= 0.5
        yield Evidence(
            f"{KEY}/{fault}",
            float(present),
            f"network: {fault}, with a probability of {probability:.0%}",
            fault,
        )


def checked_faults(config: Config, model: ModelJudge | None) -> tuple[str, ...]:
    """The faults that can be flagged. An output for any other would never come on, and is refused."""
    known = tuple(dict.fromkeys((*FAULTS, *(model.model.faults if model else ()))))
    for table, faults in config.fault_outputs().items():
        if unknown := [fault for fault in faults if fault not in known]:
            raise InputError(f"`{table}.faults` names {unknown[0]!r}. Use one of {', '.join(known)}.")
    return known
