"""From captures to a `Status`. It does no I/O and reads no clock, so live running and replay share it."""

from collections.abc import Sequence

from msgspec.structs import replace

from edge.capture import Capture, Wiring
from edge.condition import QuietCondition
from edge.config import Judging, check_against
from edge.diagnosis.alarm import Alarms, Finding, Step
from edge.diagnosis.baseline.baseline import BaselineResult
from edge.diagnosis.baseline.judge import BaselineJudge
from edge.diagnosis.evidence import Evidence, Level
from edge.diagnosis.limits import limit_evidence
from edge.diagnosis.memory import LastRun, Memory
from edge.diagnosis.motion import Motion, Reported
from edge.diagnosis.network.judge import ModelJudge, ModelResult
from edge.diagnosis.observation import Observation, Observer
from edge.features.levels import OverallLevels, overall_levels
from edge.status import ChannelStatus, Concern, Condition, Instrument, Moment, Status

_NOTHING_REPORTED = Reported()


class Monitor:
    def __init__(
        self,
        judging: Judging,
        memory: Memory,
        model: ModelJudge | None = None,
        baseline: BaselineJudge | None = None,
    ) -> None:
        self.judging, self.model, self.baseline = judging.only_judging(), model, baseline
        self.concerns: tuple[Concern, ...] = ()
        """Those of the box around the monitor, such as a full disk."""
        if model:
            model.accepted = memory.accepted_model == model.digest
        self._memory = memory
        self._alarms = Alarms(judging.alarm, memory.findings)
        self._quiet = QuietCondition(judging.alarm)
        self._observer: Observer | None = None
        self._suspect = False
        self._measured = Status(instrument=Instrument.CHECK, condition=Condition.UNKNOWN)
        self.idle(Moment(memory.elapsed_s), Concern(Instrument.CHECK, "starting"))

    @property
    def memory(self) -> Memory:
        return replace(self._memory, findings=self._alarms.findings, elapsed_s=self._at.elapsed_s)

    @property
    def status(self) -> Status:
        findings = _distinct(self._alarms.findings)
        concerns = sorted((*self._measured.concerns, *self.concerns), key=lambda each: -each.instrument.rank)
        reasons = (*(each.reason for each in findings), *(each.text for each in concerns))
        last_run = self._memory.last_run
        return replace(
            self._measured,
            instrument=concerns[0].instrument if concerns else Instrument.NORMAL,
            condition=self._condition,
            advisory=bool(self.model and self.model.advisory),
            reasons=(*reasons, *self._measured.reasons),
            faults=tuple(dict.fromkeys(each.fault for each in findings if each.fault)),
            acknowledged=bool(findings) and all(each.acknowledged for each in findings),
            unknown_lasting=self._quiet.lasting_unknown,
            findings=findings,
            concerns=tuple(concerns),
            last_run=last_run,
            verdict_age_s=self._at.elapsed_s - last_run.elapsed_s if last_run else None,
            elapsed_s=self._at.elapsed_s,
            time_s=self._at.time_s,
        )

    def process(
        self, capture: Capture, at: Moment, reported: Reported = _NOTHING_REPORTED, gap_s: float = 0.0
    ) -> None:
        """`gap_s` is running time since the capture before that nobody saw, as between snapshots.

        Raises `InputError` for a capture that the settings or the model do not fit.
        """
        observer = self._connect(capture.wiring)
        seen = observer.observe(capture, reported, self._least_running_g())
        step = Step(seen.point, capture.duration_s, at.elapsed_s, at.time_s, gap_s)
        by_model = self.model.judge(seen) if self.model else ModelResult()
        readings = self.baseline.measure(seen) if self.baseline and seen.motion is Motion.STEADY else None
        levels = readings.broadband.levels if readings and readings.broadband else None
        levels = levels or (overall_levels(capture) if self.judging.limits else None)
        evidence = [*limit_evidence(seen, levels, observer.limits), *by_model.evidence]
        notes = [*_motion_notes(seen.motion), *by_model.notes]
        by_baseline = BaselineResult()
        if self.baseline and readings:
            doubted = self._suspect or self._alarms.level or any(each.level for each in evidence)
            by_baseline = self.baseline.judge(readings, step, may_learn=not doubted)
            evidence += by_baseline.evidence
            if not (by_baseline.covered or by_baseline.learning):
                notes.append("the baseline does not cover this operating point")

        self._at = at
        self._alarms.update(evidence, step)
        worst = max(evidence, key=lambda each: each.index, default=Evidence("", 0.0))
        self._suspect = bool(worst.level)
        if self._suspect and not self._alarms.level:
            notes.append(f"not confirmed yet: {worst.reason}")
        covered, blind = by_model.covered or by_baseline.covered, self._is_blind(seen)
        found = self._found(covered, by_baseline.learning)
        self._quiet.update(seen.motion, found, blind, capture.duration_s + gap_s)
        if found:
            run = LastRun(self._condition.value, at.elapsed_s, at.time_s, seen.point.speed_hz)
            run = replace(run, worst_key=worst.key, worst_index=worst.index) if covered else run
            self._memory = replace(self._memory, last_run=run)
        self._measured = Status(
            instrument=Instrument.NORMAL,
            condition=Condition.UNKNOWN,
            verdict=by_model.verdict.label if by_model.verdict else None,
            confidence=by_model.verdict.confidence if by_model.verdict else None,
            reasons=tuple(notes),
            covered=covered,
            simulated=capture.wiring.simulated,
            speed_hz=seen.point.speed_hz,
            load=seen.point.load,
            channels=_channel_statuses(seen, levels),
            health={each.key: each.index for each in evidence},
            concerns=(*_sensor_concerns(seen, blind), *self._baseline_concerns()),
            captures=self._measured.captures + 1,
            first_index=capture.first_index,
        )

    def idle(self, at: Moment, why: Concern) -> None:
        """No capture has come."""
        self._at = at
        self._quiet.forget()
        self._measured = Status(
            instrument=why.instrument,
            condition=Condition.UNKNOWN,
            concerns=(why,),
            captures=self._measured.captures,
            simulated=self._measured.simulated,
        )

    def acknowledge(self) -> None:
        self._alarms.acknowledge()

    def reset(self) -> None:
        self._alarms.reset()
        self._quiet.forget()

    def relearn(self, baseline: BaselineJudge) -> None:
        self.baseline = baseline
        self._quiet.forget()

    def accept(self, model: ModelJudge) -> None:
        model.accepted = True
        self._memory = replace(self._memory, accepted_model=model.digest)

    @property
    def _condition(self) -> Condition:
        return Condition[self._alarms.level.name] if self._alarms.level else self._quiet.condition

    def _connect(self, wiring: Wiring) -> Observer:
        if self._observer is None or self._observer.wiring != wiring:
            self._observer = None
            check_against(self.judging, wiring.machine)
            if self.model:
                self.model.connect(wiring)
            self._observer = Observer(wiring, self.judging)
        if self.baseline:
            self.baseline.connect(wiring)
        return self._observer

    def _least_running_g(self) -> dict[str, float]:
        least = dict(self.baseline.least_rms_g()) if self.baseline else {}
        for name, rms_g in (self.model.least_rms_g() if self.model else {}).items():
            least[name] = min(rms_g, least.get(name, rms_g))
        return least

    def _is_blind(self, seen: Observation) -> bool:
        if self.model and not self.baseline:
            return not self.model.can_see(seen)
        return not any(channel.usable for channel in seen.channels.values())

    def _found(self, covered: bool, learning: bool) -> Condition | None:
        if not (covered or learning):
            return None
        return Condition.UNKNOWN if self._suspect else Condition.LEARNING if learning else Condition.OK

    def _baseline_concerns(self) -> list[Concern]:
        return [
            Concern(Instrument.MAINTENANCE, text) for text in (self.baseline.invalid if self.baseline else ())
        ]


def _distinct(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Without a general warning, such as `network`, where an alarm under it says more."""
    general = {each.key.partition("/")[0] for each in findings if each.level is Level.ALARM}
    return tuple(each for each in findings if each.key not in general)


def _motion_notes(motion: Motion) -> list[str]:
    return [] if motion in (Motion.STEADY, Motion.STOPPED, Motion.SPEED_LOST) else [motion.value]


def _sensor_concerns(seen: Observation, blind: bool) -> list[Concern]:
    concerns = [
        Concern(Instrument.FAILURE if blind and channel.dead else Instrument.OFF_SPEC, f"{name}: {problem}")
        for name, channel in seen.channels.items()
        for problem in channel.problems
    ]
    if seen.motion is Motion.SPEED_LOST and not blind:
        concerns.append(Concern(Instrument.OFF_SPEC, seen.motion.value))
    return concerns


def _channel_statuses(seen: Observation, levels: OverallLevels | None) -> tuple[ChannelStatus, ...]:
    return tuple(
        ChannelStatus(
            name,
            channel.check.rms_g,
            channel.check.peak_g,
            channel.problems,
            float(levels.acceleration_m_s2[row]) if levels else None,
            float(levels.velocity_mm_s[row]) if levels else None,
            tuple(seen.features[name].mean(axis=0).tolist()) if name in seen.features else (),
        )
        for row, (name, channel) in enumerate(seen.channels.items())
    )
