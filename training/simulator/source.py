"""The simulated rig as a source of the live monitor."""

from edge.config import SimulatorSettings
from edge.machine import Machine
from edge.sampling.sources.source import BLOCK_S, Block, StreamFormat
from training.simulator.gearbox import HEALTHY, RATED_HZ
from training.simulator.rig import RATE_HZ, Rig


class SimulatorSource:
    def __init__(self, settings: SimulatorSettings, machine: Machine) -> None:
        self._settings = settings
        self.rig = Rig(
            rate_hz=settings.rate_hz or RATE_HZ,
            accelerometers=len(machine.channels),
            pulses_per_rev=machine.tachometer.pulses_per_rev if machine.tachometer else 1,
            seed=settings.seed,
            speed_hz=RATED_HZ if settings.speed_hz is None else settings.speed_hz,
            load=1.0 if settings.load is None else settings.load,
            state=settings.fault,
            severity=settings.severity,
        )
        self.format = StreamFormat(
            self.rig.rate_hz, self.rig.columns, "float32", settings.pace, simulated=True
        )
        # Far ahead of real time, short blocks cost more to make than they save in delay.
        self._block_frames = round(self.rig.rate_hz * min(1.0, BLOCK_S * max(1.0, settings.pace / 10)))

    def read(self) -> Block | None:
        settings, time_s = self._settings, self.rig.frames_read / self.rig.rate_hz
        if settings.duration_s and time_s >= settings.duration_s:
            return None
        self.rig.state = settings.fault if time_s >= settings.fault_after_s else HEALTHY
        return Block(self.rig.read(self._block_frames).tobytes())

    def close(self) -> None:
        pass
