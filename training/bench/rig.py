"""The rig under guard. Whatever waits, waits in `tick`, and whatever ends a run ends in the stop sequence."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from edge.diagnosis.observation import Observation
from edge.errors import InputError
from training.bench.drivers.choose import choose_drivers
from training.bench.drivers.driver import Reading
from training.bench.dry_run import missing_guards
from training.bench.errors import Trip
from training.bench.guard import Guard
from training.bench.operator import Operator
from training.bench.plan import Plan
from training.bench.schedule import Fitting
from training.bench.sensors import Sensors, sensor_problem
from training.bench.stopping import STOPPED_HZ, Stop

_READY_WITHIN_S = 10.0
_FIRST_CAPTURE_S = 45.0


class GuardedRig:
    def __init__(self, plan: Plan, sensors: Sensors, operator: Operator) -> None:
        self.plan, self.sensors, self.operator = plan, sensors, operator
        self.drivers = choose_drivers(plan, self.ask)
        self.on_tick: Callable[[], None] = lambda: None
        self.drive = self.brake = Reading(0.0)
        self.set_hz = self.set_a = 0.0
        self._guard: Guard | None = None
        self._silence: str | None = None
        self._needs_stop = False
        self._code = random.randrange(90)

    def tick(self) -> list[Observation]:
        """Read every device and sensor once, and raise `Trip` if the rig must stop."""
        self._mind_operator()
        found = self.sensors.poll(self.drive.value)
        if guard := self._guard:
            if failure := self.sensors.failure:
                raise Trip(f"the sensors are lost: {failure}")
            for seen in found:
                guard.check_capture(self.sensors.now_s, seen)
            self.drive = self.drivers.drive.read()
            guard.check_drive(self.sensors.now_s, self.drive)
            self.brake = self.drivers.brake.read()
            guard.check_brake(self.sensors.now_s, self.brake)
        else:
            self._read_disarmed()
        self.on_tick()
        self._mind_operator()
        return found

    def ask(self, text: str, word: str | None = None) -> str:
        self.tick()
        self.operator.ask(text, word)
        while (answer := self.operator.answer()) is None:
            self.tick()
        return answer

    def set_speed(self, speed_hz: float) -> None:
        assert self._guard, "the rig is not armed"
        # Should the load drop away, the shaft rises to this speed.
        self.set_hz = min(speed_hz, 0.99 * self.plan.settings.limits.speed_hz)
        self.drivers.drive.set(self.set_hz)
        self._guard.speed_set(self.sensors.now_s, self.set_hz)

    def set_current(self, current_a: float) -> None:
        assert self._guard, "the rig is not armed"
        self.set_a = min(current_a, self.plan.settings.limits.current_a)
        self.drivers.brake.set(self.set_a)
        self._guard.current_set(self.sensors.now_s, self.set_a)

    def speed_reached(self) -> None:
        assert self._guard, "the rig is not armed"
        self._guard.speed_reached()

    def connect(self) -> None:
        """Hear from every device, and have the operator acknowledge each guard that this rig lacks."""
        deadline_s = time.monotonic() + _FIRST_CAPTURE_S
        while True:
            self.tick()
            if trouble := self._silence or self.sensors.failure:
                raise InputError(f"{trouble}. Check its power, its cable and the plan's settings for it.")
            if self.sensors.last or not self.sensors.present:
                break
            if time.monotonic() > deadline_s:
                raise InputError("no whole capture comes from the ADC. Try it with `gearwatch levels`.")
        for missing in missing_guards(self.plan):
            self._confirm(f"{missing} Stay by the emergency stop. To run all the same, type", "ACCEPT")

    def change_to(self, fitting: Fitting) -> None:
        self.stop()
        self.operator.say("Disarmed: the shaft stands still and the brake's current is zero.")
        self._confirm("Isolate the drive from the mains and lock it off. Then type", "ISOLATED")
        self._confirm(f"Fit specimen {fitting}. Close the guards, restore the drive. Then type", "FITTED")
        if mechanics := self.drivers.mechanics:
            mechanics.change(state=fitting.specimen.label, mounting=fitting.mounting)

    def arm(self) -> None:
        """The code is new each time, so that neither habit nor typing ahead can start the motor."""
        while True:
            while obstacle := self._obstacle():
                self.ask(f"The rig cannot be armed: {obstacle}. Put that right, then press Enter:")
            self._code = (self._code + random.randrange(1, 90)) % 90
            word = f"ARM {self._code + 10}"
            answer = self.ask(f"THE MOTOR WILL START. When everyone is clear, type {word}:", word)
            # No waiting here: a start that comes later than the typing would be a surprise.
            self.tick()
            if answer.upper().split() == word.split() and not self._obstacle_now():
                break
            self.operator.say("Not armed.")
        self._needs_stop, self._guard = True, Guard(self.plan)
        self.operator.say("Armed. Ctrl-C stops the rig.")
        self.drivers.brake.start()
        self._guard.check_brake(self.sensors.now_s, self.drivers.brake.read())
        self._mind_operator()
        self.drivers.drive.start()

    def stop(self) -> None:
        """Disarm and stop. Raises `NotStopped` unless standstill and zero current are confirmed."""
        command_drive, self._needs_stop, self._guard = self._needs_stop, False, None
        self.set_hz = self.set_a = 0.0
        self.drive = self.brake = Reading(0.0)
        Stop(self.plan, self.drivers, self.sensors, self.operator, command_drive=command_drive).run()

    def finish(self, error: BaseException | None) -> None:
        if not self._needs_stop:
            return
        try:
            if error:
                with suppress(Exception):
                    self.operator.shout(f"STOPPING THE RIG: {str(error) or type(error).__name__}")
        finally:
            self.stop()
        self.operator.say("Stopped and disarmed. Isolate the drive before you touch the rig.")

    def _mind_operator(self) -> None:
        if self.operator.interruptions:
            raise Trip(f"interrupted by {self.operator.interruptions[0]}")

    def _read_disarmed(self) -> None:
        """An isolated drive is silent. One that is not stays in touch, or its timeout would fault it."""
        self._silence = None
        try:
            self.drive = self.drivers.drive.read()
        except Trip as silence:
            self.drive, self._silence = Reading(0.0), str(silence)
        if self.drive.running or self.drive.value > STOPPED_HZ:
            self._needs_stop = True
            raise Trip("the drive is running while the rig is not armed")
        try:
            self.brake = self.drivers.brake.read()
        except Trip as silence:
            self._silence = self._silence or str(silence)

    def _confirm(self, text: str, word: str) -> None:
        while self.ask(f"{text} {word}:", word).upper() != word:
            pass

    def _obstacle(self) -> str | None:
        """Gives the sensors a few seconds to settle after the operator's hands have left the rig."""
        deadline_s = self.sensors.now_s + _READY_WITHIN_S
        self.sensors.forget_standstill()
        while True:
            self.tick()
            obstacle = self._obstacle_now()
            if not obstacle or self.sensors.failure or self.sensors.now_s > deadline_s:
                return obstacle

    def _obstacle_now(self) -> str | None:
        if trouble := self._silence or self.sensors.failure:
            return trouble
        if self.drive.faulted:
            return "the drive reports a fault, which must be cleared at the drive"
        if self.brake.value > self.plan.settings.brake.tolerance_a:
            return f"the brake draws {self.brake.value:.3f} A"
        if self.sensors.last and (problem := sensor_problem(self.sensors.last)):
            return f"on {problem}"
        return self.sensors.motion


@contextmanager
def open_rig(plan: Plan, operator: Operator) -> Iterator[GuardedRig]:
    """However the block ends, a rig that was armed is stopped."""
    with ExitStack() as stack:
        rig = GuardedRig(plan, stack.enter_context(closing(Sensors(plan))), operator)
        stack.callback(rig.drivers.drive.close)
        stack.callback(rig.drivers.brake.close)
        stack.push(lambda _kind, error, _traceback: rig.finish(error))
        rig.connect()
        yield rig
