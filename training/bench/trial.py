"""Pass or fail for one point, from the flag lines heard there. It does no I/O."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from edge.diagnosis.network.labels import parts_of
from edge.outputs.flag_line import Flags
from edge.status import Condition, Instrument
from training.bench.flag_reader import Heard
from training.bench.plan import AcceptanceSettings
from training.bench.schedule import Take

_JUDGING_WITHIN_S = 30.0
_MOST_UNJUDGED_SHARE = 0.1
_SOUND = (Instrument.NORMAL, Instrument.MAINTENANCE)


@dataclass(frozen=True)
class Outcome:
    take: Take
    failure: str | None = "not run"
    """None is a pass."""
    detection_s: float | None = None
    false_alarms: int = 0
    """Flags raised on a healthy specimen, or for a fault that this specimen does not have."""
    judged_s: float = 0.0
    faults: tuple[str, ...] = ()


def is_flagged(flags: Flags) -> bool:
    return flags.condition in (Condition.WARNING, Condition.ALARM)


class Trial:
    """Starts with no flag standing. Only evidence passes it: whatever is missing or in doubt fails it."""

    def __init__(
        self, take: Take, settings: AcceptanceSettings, known_faults: Collection[str], start_s: float
    ) -> None:
        self.outcome = Outcome(take, "not finished")
        self.done = False
        self._settings, self._start_s, self._before_s = settings, start_s, start_s
        self._expected = {part.casefold() for part in parts_of(take.fitting.specimen.label)}
        self._wrong = {fault.casefold() for fault in known_faults} - self._expected
        self._steady_s: float | None = None
        self._unjudged_s = 0.0
        self._flagged = False

    def steady(self, now_s: float) -> None:
        """The rig has reached the point. Healthy running counts from here, and false alarms all along."""
        self._steady_s = self._before_s = now_s

    def fail(self, why: str) -> None:
        if not self.done or self.outcome.failure is None:
            self.outcome, self.done = replace(self.outcome, failure=why), True

    def hear(self, heard: Heard) -> None:
        if not (flags := heard.flags):
            self.fail(heard.problem)
        elif not flags.system_ok or flags.instrument in (Instrument.FAILURE, Instrument.CHECK):
            self.fail(f"the monitor was not measuring: {flags.instrument.value}, {flags.condition.value}")
        else:
            faults = tuple(dict.fromkeys((*self.outcome.faults, *flags.faults)))
            self.outcome = replace(self.outcome, faults=faults)
            (self._hear_faulty if self._expected else self._hear_healthy)(heard.time_s, flags)

    def _pass(self) -> None:
        self.outcome, self.done = replace(self.outcome, failure=None), True

    def _hear_healthy(self, time_s: float, flags: Flags) -> None:
        if is_flagged(flags) and not self._flagged:
            self.outcome = replace(self.outcome, false_alarms=self.outcome.false_alarms + 1)
            self.fail(f"false {flags.condition.value} after {time_s - self._start_s:.0f} s")
        self._flagged = is_flagged(flags)
        if self.done or self._steady_s is None:
            return
        span_s, self._before_s = time_s - self._before_s, time_s
        quiet = flags.condition in (Condition.OK, Condition.LEARNING)
        seen = f"{flags.instrument.value}, {flags.condition.value}, {'' if flags.covered else 'not '}covered"
        if quiet and flags.covered and flags.instrument in _SOUND:
            self.outcome = replace(self.outcome, judged_s=self.outcome.judged_s + span_s)
            if self.outcome.judged_s >= self._settings.healthy_s:
                self._pass()
        elif self.outcome.judged_s:
            self._unjudged_s += span_s
            if not quiet or self._unjudged_s > _MOST_UNJUDGED_SHARE * self._settings.healthy_s:
                self.fail(f"the monitor stopped judging: {seen}")
        elif time_s - self._steady_s > _JUDGING_WITHIN_S:
            self.fail(f"the monitor does not judge this point: {seen}")

    def _hear_faulty(self, time_s: float, flags: Flags) -> None:
        settings, named = self._settings, {fault.casefold() for fault in flags.faults}
        if settings.name_faults and (wrong := named & self._wrong):
            self.outcome = replace(self.outcome, false_alarms=max(self.outcome.false_alarms, len(wrong)))
            self.fail(f"a flag for {', '.join(sorted(wrong))}, which this specimen does not have")
        if self.done:
            return
        raised = flags.condition in (Condition.ALARM, Condition(settings.level))
        missing = self._expected - named if settings.name_faults else set()
        if time_s - self._start_s > settings.detect_within_s:
            what = f"flag for {', '.join(sorted(missing))}" if raised and missing else settings.level
            seen = f"{flags.instrument.value}, {flags.condition.value}"
            self.fail(f"no {what} within {settings.detect_within_s:g} s: {seen}")
        elif raised and not missing and flags.instrument in _SOUND:
            self.outcome = replace(self.outcome, detection_s=time_s - self._start_s)
            self._pass()
