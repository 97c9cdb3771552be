"""Runs a plan's points against a live monitor, and judges it by its flag lines alone."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing

from edge.diagnosis.network.labels import faults_of
from training.bench.acceptance_report import Report, outcome_text
from training.bench.errors import Trip
from training.bench.flag_reader import FlagReader
from training.bench.operator import Operator
from training.bench.plan import AcceptanceSettings, Plan
from training.bench.progress import Countdown
from training.bench.rig import GuardedRig, open_rig
from training.bench.schedule import Take, by_fitting, running_s
from training.bench.steering import Steering
from training.bench.trial import Outcome, Trial, is_flagged


def accept_monitor(plan: Plan, takes: Sequence[Take], operator: Operator, report: Report) -> None:
    """Fills in the report, and saves it whenever the rig is at rest."""
    settings = plan.settings.acceptance
    assert settings
    countdown = Countdown(running_s(plan.settings, takes, settings.healthy_s))
    with closing(FlagReader(settings, paced=plan.pace > 1)) as reader:
        try:
            with open_rig(plan, operator) as rig:
                examiner = _Examiner(rig, settings, reader)
                for fitting, group in by_fitting(takes):
                    rig.change_to(fitting)
                    report.save()
                    examiner.await_clear_flags()
                    rig.arm()
                    steering = Steering(rig)
                    for take in group:
                        operator.say(f"{countdown.begin()} {fitting}: {take}")
                        report.outcomes[take] = outcome = examiner.examine(steering, take)
                        operator.say(f"  {outcome_text(outcome)}.{countdown.end()}")
        except BaseException as error:
            report.interruption = str(error) or type(error).__name__
            raise
        finally:
            report.save()
            operator.say(f"Wrote {report.path}.")


class _Examiner:
    def __init__(self, rig: GuardedRig, settings: AcceptanceSettings, reader: FlagReader) -> None:
        self._rig, self._settings, self._reader = rig, settings, reader
        self._faults = faults_of(specimen.label for specimen in rig.plan.settings.specimens)
        self._trial: Trial | None = None
        self._awaited: Take | None = None
        rig.on_tick = self._listen

    def await_clear_flags(self) -> None:
        """Before arming, so that the run-up is watched too and nobody is at the box as the motor starts."""
        self._rig.tick()
        self._await(lambda: self._clear and self._measuring, "")

    def examine(self, steering: Steering, take: Take) -> Outcome:
        """A latched flag says nothing about this point, so time counts from its reset, or else from now."""
        self._awaited = take
        if self._clear:
            self._begin(take, self._reader.now_s)
        steering.go_to(*take.at(0))
        self._await(lambda: self._trial is not None, " The rig keeps running.")
        trial = self._trial
        assert trial
        trial.steady(self._reader.now_s)
        while not trial.done:
            steering.hold(take.ramp.speed_hz[0])
        self._trial = None
        return trial.outcome

    def _begin(self, take: Take, start_s: float) -> None:
        self._trial, self._awaited = Trial(take, self._settings, self._faults, start_s), None

    @property
    def _clear(self) -> bool:
        return (flags := self._reader.last.flags) is not None and not is_flagged(flags)

    @property
    def _measuring(self) -> bool:
        return (flags := self._reader.last.flags) is not None and flags.system_ok

    def _await(self, ready: Callable[[], bool], note: str) -> None:
        started_s, told = time.monotonic(), set()
        while not ready():
            last, waited_s = self._reader.last, time.monotonic() - started_s
            flag = last.flags.condition.value if last.flags and is_flagged(last.flags) else None
            why = f"it shows {flag}" if flag else last.problem or "it is not measuring"
            if waited_s > self._settings.reset_within_s:
                raise Trip(f"the monitor was not ready within {self._settings.reset_within_s:g} s: {why}")
            request = "Reset the monitor at its console" if flag else "Waiting for the monitor"
            if request not in told and (flag or waited_s > self._settings.silence_s):
                told.add(request)
                self._rig.operator.say(f"{request}: {why}.{note}")
            self._rig.tick()

    def _listen(self) -> None:
        for heard in self._reader.poll():
            if heard.flags and heard.flags.simulated and not self._rig.plan.simulator:
                raise Trip("the monitor marks its flags as simulated, so it is not watching this rig")
            if self._trial:
                self._trial.hear(heard)
            elif self._awaited and heard.flags and not is_flagged(heard.flags):
                self._begin(self._awaited, heard.time_s)
