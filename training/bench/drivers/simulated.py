"""A motor and a brake that steer the simulator, so that a plan can be tried with no hardware."""

from collections.abc import Callable
from pathlib import Path

from training.bench.drivers.driver import Reading
from training.simulator.gearbox import HEALTHY
from training.simulator.source import Controls, read_controls, write_controls

RATED_NM = 10.0
_SLIP_AT_RATED = 0.025


class Mechanics:
    """From the drive's frequency and the brake's torque to what the simulator follows."""

    def __init__(self, controls: Path) -> None:
        self._path = controls
        read_controls(controls)  # Refuses a file that is something else, before it is overwritten.
        self.no_slip_hz = self.torque_nm = 0.0
        self.state, self.mounting, self.gain = HEALTHY, 1, 1.0
        self.change()

    def change(self, **values: float | str) -> None:
        vars(self).update(values)
        load = self.torque_nm / RATED_NM
        speed_hz = self.no_slip_hz * (1 - _SLIP_AT_RATED * load)
        write_controls(self._path, Controls(speed_hz, load, self.state, self.mounting, self.gain))


class SimulatedDriver:
    automatic = True

    def __init__(self, apply: Callable[[float], None]) -> None:
        self._apply = apply
        self._reading = Reading(0.0)

    def start(self) -> None:
        self._reading = Reading(0.0, running=True)

    def set(self, value: float) -> None:
        if self._reading.running:
            self._reading = Reading(value, running=True)
            self._apply(value)

    def read(self) -> Reading:
        return self._reading

    def stop(self) -> None:
        self._reading = Reading(0.0)
        self._apply(0.0)

    def close(self) -> None:
        pass
