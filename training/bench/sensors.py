"""The rig as the monitor's own sampler, sensor checks and speed tracker see it, and the bench's clock."""

import time

from edge.capture import CAPTURE_S, Wiring
from edge.config import ChannelLimits, Judging
from edge.diagnosis.motion import Motion, Reported
from edge.diagnosis.observation import Observation, Observer
from edge.sampling.process import RING_S
from edge.sampling.sampler import Sampler
from training.bench.plan import Plan

_POLL_S, _SHORTEST_POLL_S = 0.1, 0.002
_MOST_POLLS = 4
_OVERDUE_S, _SIMULATOR_OVERDUE_S = 4.0, 30.0
_STILL_CAPTURES = 3
_STILL_PULSES = 6
"""A shaft at 1 Hz would have given this many, which is enough for the tracker to lock."""


class Sensors:
    """With no source in the plan, this sees nothing and is only a clock."""

    def __init__(self, plan: Plan) -> None:
        source, machine = plan.settings.source, plan.machine
        limits = ChannelLimits(standstill_rms_g=plan.settings.limits.standstill_rms_g)
        self._plan = plan
        self._judging = Judging(limits=dict.fromkeys(machine.channel_names, limits))
        self._sampler = Sampler(source, machine) if source else None
        self._observer: Observer | None = None
        self._signal_s, self._captured_s = 0.0, time.monotonic()
        self._still_captures = 0
        self.last: Observation | None = None

    @property
    def present(self) -> bool:
        return self._sampler is not None

    @property
    def now_s(self) -> float:
        """Time as the rig lives it. A simulator's is the signal that it has made, whatever its pace."""
        if not self._plan.simulator:
            return time.monotonic()
        return self._signal_s + min((time.monotonic() - self._captured_s) * self._plan.pace, CAPTURE_S)

    @property
    def stale_captures(self) -> int:
        """How many of the next captures may date from before now. A fast simulator keeps the ring full."""
        return 1 + round(RING_S / CAPTURE_S) * (self._plan.pace > 1)

    @property
    def wiring(self) -> Wiring | None:
        return self.last.capture.wiring if self.last else None

    @property
    def failure(self) -> str | None:
        if not self._sampler:
            return None
        if self._sampler.failure or self._sampler.ended:
            return self._sampler.failure or "the source has ended"
        overdue_s = _SIMULATOR_OVERDUE_S if self._plan.simulator else _OVERDUE_S
        late = self.last and time.monotonic() - self._captured_s > overdue_s
        return "no whole capture comes from the ADC" if late else None

    @property
    def motion(self) -> str | None:
        """None after some seconds with no pulses and no vibration. Either alone may be a cut cable."""
        tachometer = self._plan.machine.tachometer
        needed = max(_STILL_CAPTURES, _STILL_PULSES / tachometer.pulses_per_rev if tachometer else 0)
        if not self.present or (self._still_captures >= needed and not self.failure):
            return None
        seen, evidence = self.last, self.failure
        if seen and not evidence:
            rms_g = max(channel.check.rms_g for channel in seen.channels.values())
            evidence = sensor_problem(seen) or f"{shaft_hz(seen):.1f} Hz, {rms_g:.2g} g RMS"
        return f"the sensors do not show standstill ({evidence})"

    def forget_standstill(self) -> None:
        self._still_captures = 0

    def poll(self, drive_hz: float | None = None) -> list[Observation]:
        """What has come, or else nothing after a short wait. `drive_hz` serves without a tachometer."""
        found = []
        for _ in range(_MOST_POLLS):
            if not (self._sampler and (captures := self._sampler.poll())):
                break
            for capture in captures:
                if not self._observer or self._observer.wiring != capture.wiring:
                    self._observer = Observer(capture.wiring, self._judging)
                self.last = seen = self._observer.observe(capture, Reported(drive_hz), {})
                quiet = seen.motion in (Motion.STOPPED, Motion.SEEMS_STOPPED)
                self._still_captures = self._still_captures + 1 if quiet and not shaft_hz(seen) else 0
                self._signal_s, self._captured_s = self._signal_s + capture.duration_s, time.monotonic()
                found.append(seen)
        if not found:
            time.sleep(max(_POLL_S / self._plan.pace, _SHORTEST_POLL_S))
        return found

    def close(self) -> None:
        if self._sampler:
            self._sampler.close()


def shaft_hz(seen: Observation) -> float:
    """0 where no speed is known."""
    return seen.rotation.speed_hz if seen.rotation else 0.0


def sensor_problem(seen: Observation) -> str | None:
    for name, channel in seen.channels.items():
        if not channel.usable:
            cure = "; if the rig is that quiet, lower `limits.standstill_rms_g`" * channel.too_quiet
            return f"{name}: {channel.problems[-1]}{cure}"
    return None
