"""The one stop sequence: stop the drive, release the brake, and confirm both and the shaft's standstill.

No step's failure keeps the next from being tried.
"""

import time
from collections.abc import Callable
from contextlib import suppress

from training.bench.drivers.choose import Drivers
from training.bench.errors import NotStopped
from training.bench.operator import Operator
from training.bench.plan import Plan
from training.bench.sensors import Sensors

STOPPED_HZ = 0.05
_RESPOND_S = 5.0
_SLOWING = 0.98
_BY_HAND_S = 300.0
_WARNING = "THE RIG MAY STILL BE RUNNING. Press the emergency stop, isolate the drive, and keep clear."


def _done(step: Callable[[], object]) -> bool:
    with suppress(Exception):
        step()
        return True
    return False


class Stop:
    """One stop. Without `command_drive`, the drive is only read: its profile is not yet proven."""

    def __init__(
        self, plan: Plan, drivers: Drivers, sensors: Sensors, operator: Operator, *, command_drive: bool
    ) -> None:
        self._plan, self._sensors, self._operator = plan, sensors, operator
        self._drive, self._brake, self._command_drive = drivers.drive, drivers.brake, command_drive
        self._first_hz: float | None = None
        self._drive_heard = self._drive_stopped = self._brake_released = False
        self._slowing = self._gave_up = False
        self._waited_s = self._stopwatch()

    def run(self) -> None:
        """Raises `NotStopped`."""
        self._drive_heard = not self._command_drive or _done(self._drive.stop)
        if self._command_drive and not self._drive.automatic:
            _done(lambda: self._operator.shout("Stop the motor now."))
        _done(self._brake.stop)
        if not self._drive_heard:
            self._warn("The drive did not take the stop command.")
        self._waited_s = self._stopwatch()
        if not self._drive.automatic:
            self._drive_stopped = self._confirmed_by_hand("Stop the motor.", "STOPPED")
        if not self._brake.automatic:
            self._brake_released = self._confirmed_by_hand("Turn the brake's current to zero.", "RELEASED")
        doubts = self._wait()
        unmeasured = not doubts and not self._plan.has_tachometer
        if unmeasured and not self._confirmed_by_hand("Watch the shaft until it stands still.", "STILL"):
            doubts = ["nobody confirmed that the shaft stands still"]
        if doubts:
            self._warn(f"NOT CONFIRMED: {'; '.join(doubts)}.")
            raise NotStopped(f"the stop was NOT CONFIRMED: {'; '.join(doubts)}. {_WARNING}")

    def _stopwatch(self) -> Callable[[], float]:
        """By the wall as well, as a simulator's time ends with its source."""
        rig_s, wall_s = self._sensors.now_s, time.monotonic()
        return lambda: max(self._sensors.now_s - rig_s, time.monotonic() - wall_s)

    def _wait(self) -> list[str]:
        self._sensors.forget_standstill()
        waited_s = self._stopwatch()
        while True:
            late = waited_s() > self._plan.settings.limits.stop_within_s
            self._mind_rig()
            doubts = (
                None if self._drive_stopped else "the drive is not known to have stopped",
                None if self._brake_released else "the brake's current is not known to be zero",
                self._sensors.motion,
            )
            if late or not any(doubts):
                return [doubt for doubt in doubts if doubt]

    def _mind_rig(self) -> None:
        if self._drive.automatic:
            self._mind_drive()
        if self._brake.automatic and not self._brake_released:
            self._mind_brake()
        if not _done(self._sensors.poll):
            self._sensors.forget_standstill()
            time.sleep(0.1)

    def _mind_drive(self) -> None:
        if self._gave_up and self._plan.profile and self._plan.profile.timeout:
            # Any request would hold off the drive's own timeout, which is now the best hope.
            return
        overdue = self._waited_s() > _RESPOND_S
        if self._command_drive and (self._gave_up or not self._drive_heard) and not self._slowing:
            self._drive_heard = _done(self._drive.stop)
        self._drive_stopped = False
        with suppress(Exception):
            reading = self._drive.read()
            self._first_hz = reading.value if self._first_hz is None else self._first_hz
            self._drive_stopped = not reading.running and reading.value <= STOPPED_HZ
            self._slowing |= self._drive_stopped or reading.value < _SLOWING * self._first_hz
        if overdue and not (self._slowing or self._gave_up):
            self._gave_up = True
            self._warn("The drive is not seen to slow down.")

    def _mind_brake(self) -> None:
        with suppress(Exception):
            self._brake_released = self._brake.read().value <= self._plan.settings.brake.tolerance_a
        if not self._brake_released:
            _done(self._brake.stop)

    def _confirmed_by_hand(self, task: str, word: str) -> bool:
        """Gives up on a further Ctrl-C, or when nobody comes."""
        operator, question = self._operator, f"{task} Then type {word}:"
        interruptions, deadline_s = len(operator.interruptions), time.monotonic() + _BY_HAND_S
        with suppress(Exception):
            operator.ask(question, word)
            while len(operator.interruptions) == interruptions and time.monotonic() < deadline_s:
                if (answer := operator.answer()) is not None:
                    if answer.upper() == word:
                        return True
                    operator.ask(question, word)
                self._mind_rig()
        return False

    def _warn(self, text: str) -> None:
        _done(lambda: self._operator.shout(f"{text} {_WARNING}"))
