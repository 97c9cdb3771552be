"""What a channel's baseline depends on, other than the gearbox."""

import math

import msgspec

from edge.capture import Wiring
from edge.sampling.resample import RATE_TOLERANCE


class Sensor(msgspec.Struct, frozen=True):
    channel: str
    source: int | str
    serial: str
    g_per_unit: float
    rate_hz: float
    simulated: bool
    pulses_per_rev: int | None
    speed_shaft: str | None

    def changes(self, wiring: Wiring, row: int) -> list[str]:
        """Why what was learned with this sensor does not hold for that channel. A new name is no reason."""
        now = sensor_of(wiring, row)
        # Either of these gives every bin's speed another meaning.
        pulses = self.pulses_per_rev and now.pulses_per_rev and self.pulses_per_rev != now.pulses_per_rev
        shaft = wiring.machine.shaft_ratios().get(self.speed_shaft or "", 1.0) != 1.0
        changes = (
            (self.source != now.source, "source", self.source, now.source),
            (self.serial != now.serial, "sensor", self.serial, now.serial),
            (
                not math.isclose(self.g_per_unit, now.g_per_unit, rel_tol=1e-4),
                "scale",
                self.g_per_unit,
                now.g_per_unit,
            ),
            (abs(self.rate_hz / now.rate_hz - 1) > RATE_TOLERANCE, "rate in Hz", self.rate_hz, now.rate_hz),
            (self.simulated != now.simulated, "`simulated`", self.simulated, now.simulated),
            (pulses, "`pulses_per_rev`", self.pulses_per_rev, now.pulses_per_rev),
            (shaft, "`speed_shaft`", self.speed_shaft, now.speed_shaft),
        )
        return [f"{what} changed from {old!r} to {new!r}" for changed, what, old, new in changes if changed]


def sensor_of(wiring: Wiring, row: int) -> Sensor:
    machine = wiring.machine
    channel = machine.channels[row]
    return Sensor(
        channel.name,
        channel.source,
        channel.sensor,
        float(wiring.g_per_unit[row]),
        float(wiring.rate_hz),
        wiring.simulated,
        machine.tachometer.pulses_per_rev if machine.tachometer else None,
        machine.speed_shaft,
    )
