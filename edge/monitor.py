"""From captures to a `Status`. It does no I/O and reads no clock, so live running and replay share it."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from edge.capture import Capture, Wiring
from edge.condition import QuietCondition
from edge.config import Judging, check_against
from edge.diagnosis.alarm import Alarms, Finding, Step
from edge.diagnosis.baseline_judge import BaselineJudge
from edge.diagnosis.evidence import Evidence, Level
from edge.diagnosis.limits import limit_evidence
from edge.diagnosis.memory import LastRun, Memory
from edge.diagnosis.model import Model, Verdict
from edge.diagnosis.motion import Motion, Reported
from edge.diagnosis.network_evidence import network_evidence
from edge.diagnosis.observation import Observation, Observer
from edge.features.indicators import Readings
from edge.features.levels import OverallLevels, overall_levels
from edge.status import ChannelStatus, Concern, Condition, Instrument, Moment, Status

_NOTHING_REPORTED = Reported()


@dataclass
class _Judgement:
    """What the model and the baseline made of one capture."""

    evidence: list[Evidence] = field(default_factory=list)
    verdict: Verdict | None = None
    covered: bool = False
    learning: bool = False
    notes: list[str] = field(default_factory=list)


class Monitor:
    def __init__(
        self,
        judging: Judging,
        memory: Memory,
        model: Model | None = None,
        baseline: BaselineJudge | None = None,
    ) -> None:
        self.judging, self.model, self.baseline = judging, model, baseline
        self.concerns: tuple[Concern, ...] = ()
        """Those of the box around the monitor, such as a full disk."""
        self._memory = memory
        self._alarms = Alarms(judging.alarm, memory.findings)
        self._quiet = QuietCondition(judging.alarm)
        self._observer: Observer | None = None
        self._foreign: str | None = None
        self._suspect = False
        self._at = Moment(memory.elapsed_s)
        self._measured = Status(instrument=Instrument.CHECK, condition=Condition.UNKNOWN)
        self.idle(self._at, Concern(Instrument.CHECK, "starting"))

    @property
    def memory(self) -> Memory:
        return replace(self._memory, findings=self._alarms.findings, elapsed_s=self._at.elapsed_s)

    @property
    def model_accepted(self) -> bool:
        return self.model is not None and self._memory.accepted_model == self.model.digest

    @property
    def status(self) -> Status:
        findings = _distinct(self._alarms.findings)
        concerns = sorted((*self._measured.concerns, *self.concerns), key=lambda each: -each.instrument.rank)
        last_run = self._memory.last_run
        return replace(
            self._measured,
            instrument=concerns[0].instrument if concerns else Instrument.NORMAL,
            condition=Condition[findings[0].level.name] if findings else self._quiet.condition,
            reasons=(
                *(each.reason for each in findings),
                *(each.text for each in concerns),
                *self._measured.reasons,
            ),
            faults=tuple(dict.fromkeys(each.fault for each in findings if each.fault)),
            acknowledged=bool(findings) and all(each.acknowledged for each in findings),
            unknown_lasting=self._quiet.lasting_unknown,
            findings=findings,
            concerns=tuple(concerns),
            verdict_age_s=self._at.elapsed_s - last_run.elapsed_s if last_run else None,
            elapsed_s=self._at.elapsed_s,
            time_s=self._at.time_s,
        )

    def connect(self, wiring: Wiring) -> Observer:
        """Get ready for captures with this wiring, or raise `InputError` if they cannot be judged."""
        if self._observer is None or self._observer.wiring != wiring:
            check_against(self.judging, wiring.machine)
            if self.model:
                self.model.check_wiring(wiring)
                self._foreign = self.model.foreign_to(wiring)
            self._observer = Observer(wiring, self.judging)
        if self.baseline:
            self.baseline.connect(wiring)
        return self._observer

    def process(
        self, capture: Capture, at: Moment, reported: Reported = _NOTHING_REPORTED, gap_s: float = 0.0
    ) -> None:
        """`gap_s` is running time since the capture before that nobody saw, as between snapshots."""
        observer = self.connect(capture.wiring)
        seen = observer.observe(capture, reported, self._least_running_g())
        step = Step(seen.point, capture.duration_s, at.elapsed_s, at.time_s, gap_s)
        readings = self.baseline.measure(seen) if self.baseline and seen.motion is Motion.STEADY else None
        levels = readings.broadband.levels if readings and readings.broadband else None
        levels = levels or (overall_levels(capture) if self.judging.limits else None)
        judgement = _Judgement(list(limit_evidence(seen, levels, observer.limits)))
        self._ask_model(seen, judgement)
        self._ask_baseline(readings, step, judgement)
        self._alarms.update(judgement.evidence, step)

        doubts = [each.reason for each in judgement.evidence if each.level]
        self._suspect = bool(doubts)
        found = None
        if judgement.covered or judgement.learning:
            found = (
                Condition.UNKNOWN if doubts else Condition.LEARNING if judgement.learning else Condition.OK
            )
        blind = self._is_blind(seen)
        self._quiet.update(seen.motion, found, blind, capture.duration_s + gap_s)
        if doubts and not self._alarms.level:
            judgement.notes.append(
                f"not confirmed yet: {max(judgement.evidence, key=lambda each: each.index).reason}"
            )

        self._at = at
        self._measured = self._describe(seen, levels, judgement, blind)
        if found:
            last_run = LastRun(self.status.condition.value, at.elapsed_s, at.time_s, seen.point.speed_hz)
            self._memory = replace(self._memory, last_run=last_run)

    def idle(self, at: Moment, why: Concern) -> None:
        """No capture has come."""
        self._at = at
        self._quiet.forget()
        before = self._measured
        self._measured = Status(
            instrument=why.instrument,
            condition=Condition.UNKNOWN,
            concerns=(why,),
            captures=before.captures,
            simulated=before.simulated,
        )

    def acknowledge(self) -> None:
        self._alarms.acknowledge()

    def reset(self) -> None:
        self._alarms.reset()
        self._quiet.forget()

    def accept_model(self) -> None:
        self._memory = replace(self._memory, accepted_model=self.model.digest if self.model else None)

    @property
    def _advisory(self) -> bool:
        return self._foreign is not None and not self.model_accepted

    def _least_running_g(self) -> dict[str, float]:
        learned = dict(self.baseline.least_rms_g()) if self.baseline else {}
        if self.model and not self._advisory:
            for name, rms_g in self.model.least_rms_g.items():
                learned[name] = min(rms_g, learned.get(name, rms_g))
        return learned

    def _model_can_see(self, seen: Observation) -> bool:
        return self.model is not None and all(seen.channels[name].usable for name in self.model.info.channels)

    def _is_blind(self, seen: Observation) -> bool:
        if self.baseline is None and self.model:
            return not self._model_can_see(seen)
        return not any(channel.usable for channel in seen.channels.values())

    def _ask_model(self, seen: Observation, judgement: _Judgement) -> None:
        if (
            not self.model
            or not self._model_can_see(seen)
            or seen.motion not in (Motion.STEADY, Motion.SPEED_LOST)
        ):
            return
        judgement.verdict = verdict = self.model.judge(seen.capture, seen.point, seen.features)
        if self._advisory:
            judgement.notes.append(f"the verdict is advisory until it is accepted: {self._foreign}")
        elif seen.motion is Motion.SPEED_LOST:
            # With the operating point unknown, a fault that the network knows may raise, and nothing may clear.
            judgement.evidence += [
                each for each in network_evidence(verdict) if each.level and not verdict.reason
            ]
        elif evidence := list(network_evidence(verdict)):
            judgement.evidence += evidence
            judgement.covered = True
        else:
            judgement.notes.append(f"network: {verdict.reason}")

    def _ask_baseline(self, readings: Readings | None, step: Step, judgement: _Judgement) -> None:
        if self.baseline is None or readings is None:
            return
        doubted = self._suspect or self._alarms.level or any(each.level for each in judgement.evidence)
        result = self.baseline.judge(readings, step, may_learn=not doubted)
        judgement.evidence += result.evidence
        judgement.covered |= result.covered
        judgement.learning = result.learning
        if result.learning:
            judgement.notes += self.baseline.invalidated
        elif not result.covered:
            judgement.notes += self.baseline.invalidated or [
                "the baseline does not cover this operating point"
            ]

    def _describe(
        self, seen: Observation, levels: OverallLevels | None, judgement: _Judgement, blind: bool
    ) -> Status:
        verdict = judgement.verdict
        notes = judgement.notes
        if seen.motion not in (Motion.STEADY, Motion.STOPPED, Motion.SPEED_LOST):
            notes = [seen.motion.value, *notes]
        return Status(
            instrument=Instrument.NORMAL,
            condition=Condition.UNKNOWN,
            verdict=verdict.label if verdict else None,
            confidence=round(verdict.confidence, 4) if verdict else None,
            advisory=self._advisory,
            reasons=tuple(notes),
            covered=judgement.covered,
            simulated=seen.capture.wiring.simulated,
            speed_hz=seen.point.speed_hz,
            load=seen.point.load,
            channels=_channel_statuses(seen, levels),
            health={each.key: each.index for each in judgement.evidence},
            concerns=tuple(_sensor_concerns(seen, blind)),
            captures=self._measured.captures + 1,
            first_index=seen.capture.first_index,
        )


def _distinct(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """Without a general warning, such as `network`, where a worse finding under it says more."""
    return tuple(
        each
        for each in findings
        if not any(other.key.startswith(f"{each.key}/") and other.level >= Level.ALARM for other in findings)
    )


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
