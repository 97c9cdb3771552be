"""The baseline as one of the monitor's judges: indicators in, evidence out."""

from collections.abc import Mapping

from edge.capture import Wiring
from edge.diagnosis.alarm import Step
from edge.diagnosis.baseline.baseline import BENCH, LIVE, Baseline, BaselineResult, Policy
from edge.diagnosis.observation import Observation
from edge.features.indicators import Indicators, Readings

POLICIES = {"turbine": LIVE, "bench": BENCH}
FAULTS = ("inner-race", "outer-race", "ball", "cage", "tooth")


class BaselineJudge:
    def __init__(self, policy: Policy, stored: bytes | None = None) -> None:
        self.baseline = Baseline(None, policy) if stored is None else Baseline.from_bytes(stored, policy)
        self.wiring: Wiring | None = None
        self._invalidated: list[str] = []
        self._events: list[str] = []

    def connect(self, wiring: Wiring) -> None:
        if wiring != self.wiring:
            self.wiring, self._indicators = wiring, Indicators(wiring)
            notes = self.baseline.adapt(wiring)
            self._invalidated = [note for note in notes if "invalid" in note]
            self._events += notes

    @property
    def invalid(self) -> list[str]:
        """Why parts of the baseline are set aside, for as long as they have not been learned anew."""
        if self._invalidated and not self.baseline.closed:
            bins = self.baseline.progress()
            if any(not each.waiting for each in bins):
                self._invalidated = []
        return self._invalidated

    def least_rms_g(self) -> Mapping[str, float]:
        return self.baseline.least_rms_g() if self.wiring else {}

    def measure(self, seen: Observation) -> Readings:
        return self._indicators.update(
            seen.capture, seen.rotation, [each.usable for each in seen.channels.values()]
        )

    def judge(self, readings: Readings, step: Step, *, may_learn: bool) -> BaselineResult:
        result = self.baseline.judge(
            readings, step.point, step.duration_s + step.gap_s, step.elapsed_s, may_learn
        )
        self._events += result.events
        return result

    def freeze(self) -> None:
        self._events += self.baseline.freeze() if self.wiring else []

    def take_events(self) -> list[str]:
        events, self._events = self._events, []
        return events
