"""The one place where a plan becomes drivers. Each loads only if it is chosen."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from training.bench.drivers.driver import Driver
from training.bench.drivers.manual import Knob
from training.bench.drivers.simulated import Mechanics, SimulatedDriver
from training.bench.plan import ModbusDriveSettings, Plan, ScpiBrakeSettings


@dataclass(frozen=True)
class Drivers:
    drive: Driver
    brake: Driver
    mechanics: Mechanics | None = None
    """Only of the simulated rig, which must be told what is fitted."""


def choose_drivers(plan: Plan, ask: Callable[[str], str]) -> Drivers:
    if not plan.simulated:
        return Drivers(_drive(plan, ask), _brake(plan, ask))
    assert plan.simulator
    mechanics, torque_nm = Mechanics(Path(str(plan.simulator.follow))), plan.settings.brake.torque_nm
    return Drivers(
        SimulatedDriver(lambda speed_hz: mechanics.change(no_slip_hz=speed_hz)),
        SimulatedDriver(lambda current_a: mechanics.change(torque_nm=torque_nm(current_a))),
        mechanics,
    )


def _drive(plan: Plan, ask: Callable[[str], str]) -> Driver:
    settings = plan.settings
    if isinstance(settings.drive, ModbusDriveSettings) and plan.profile:
        from training.bench.drivers.modbus_drive import ModbusDrive

        return ModbusDrive(settings.drive, plan.profile)
    share = settings.steady.speed_tolerance
    return Knob("the shaft's speed", "Hz", None if plan.has_tachometer else lambda hz: share * hz, ask)


def _brake(plan: Plan, ask: Callable[[str], str]) -> Driver:
    settings = plan.settings.brake
    if isinstance(settings, ScpiBrakeSettings):
        from training.bench.drivers.scpi_brake import ScpiBrake

        return ScpiBrake(settings)
    return Knob("the brake's current", "A", lambda _current_a: settings.tolerance_a, ask)
