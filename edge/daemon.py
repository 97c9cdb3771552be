"""The live monitor's loop: from the sampler, through the watch, to the outputs."""

import queue
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar

from msgspec.structs import replace

from edge.capture import Capture
from edge.clock import Clock
from edge.config import Config
from edge.diagnosis.motion import Reported
from edge.errors import InputError, naming
from edge.machine import Machine
from edge.outputs.fan_out import FanOut
from edge.outputs.systemd import notify
from edge.sampling.sampler import Sampler
from edge.status import Concern, Instrument, Moment, Status
from edge.watch import Watch

OVERDUE_S = 5.0
REPEATED_GAPS, REPEATED_GAPS_WITHIN_S = 3, 600.0
_POLL_S, _SHORTEST_POLL_S = 0.1, 0.002
_IDLE_STATUS_EVERY_S = 1.0

T = TypeVar("T")


class Troubled(Protocol):
    @property
    def concerns(self) -> list[Concern]: ...


class Controller(Protocol):
    @property
    def concern(self) -> Concern | None: ...

    def reported(self) -> Reported: ...


class Daemon:
    """Other threads may use `status`, `submit` and `stop`."""

    def __init__(
        self, config: Config, machine: Machine, sampler: Sampler, watch: Watch, outputs: FanOut
    ) -> None:
        self.config, self.machine = config, machine
        self._sampler, self.watch, self._outputs = sampler, watch, outputs
        self.services: list[Troubled] = [outputs]
        self.controller: Controller | None = None
        self._clock = Clock(watch.status.elapsed_s)
        self._pace: float = getattr(config.source, "pace", 1.0)
        # Before Python 3.13, a SimpleQueue that wakes after its timeout waits for ever.
        self._requests = queue.Queue[tuple[Callable[[Watch], Any], Future[Any]]]()
        self._stopping = False
        self._gap_times_s = deque[float](maxlen=REPEATED_GAPS)
        self._gaps = 0
        self._captured_s = self._published_s = time.monotonic()
        self._idle: Concern | None = None

    @property
    def status(self) -> Status:
        return self._outputs.status

    def stop(self) -> None:
        self._stopping = True

    def submit(self, work: Callable[[Watch], T]) -> Future[T]:
        """Have `work` done between two captures."""
        future = Future[T]()
        self._requests.put((work, future))
        return future

    def run(self, until: Callable[[Status], bool] = lambda _: False) -> None:
        """It also ends on `stop`, and with a replayed source."""
        self._show_idle(Concern(Instrument.CHECK, "starting"))
        self.watch.log("start", "the monitor started")
        notify("READY=1")
        while not (self._stopping or self._sampler.ended or until(self.status)):
            captures = self._sampler.poll()
            for capture in captures:
                self._judge(capture)
            if not captures:
                self._mind_silence()
            self._serve(0 if captures else max(_POLL_S / max(self._pace, 1), _SHORTEST_POLL_S))
        notify("STOPPING=1")
        self.watch.log("stop", "the source ended" if self._sampler.ended else "the monitor was stopped")

    def _serve(self, wait_s: float) -> None:
        try:
            work, future = self._requests.get(timeout=wait_s)
        except queue.Empty:
            return
        if not future.set_running_or_notify_cancel():
            return
        before = self.watch.status
        try:
            result = work(self.watch)
        except (InputError, OSError) as error:
            future.set_exception(error)
            return
        if self.watch.status is not before:
            self._publish(self.watch.status)
        future.set_result(result)

    def _judge(self, capture: Capture) -> None:
        self._captured_s = time.monotonic()
        at = self._now(capture.duration_s)
        try:
            with naming("the source"):
                status = self.watch.process(
                    capture, at, self.controller.reported() if self.controller else Reported()
                )
        except InputError as error:
            if not self.status.captures:
                raise
            self._show_idle(Concern(Instrument.FAILURE, str(error)))
        else:
            self._idle = None
            self._publish(status)

    def _mind_silence(self) -> None:
        now_s = time.monotonic()
        why = self._idle
        if self._sampler.failure:
            why = Concern(Instrument.FAILURE, self._sampler.failure)
        elif now_s - self._captured_s > OVERDUE_S / min(self._pace, 1):
            why = Concern(Instrument.FAILURE, "no whole capture comes from the ADC")
        if why and (why != self._idle or now_s - self._published_s >= _IDLE_STATUS_EVERY_S):
            self._show_idle(why)

    def _show_idle(self, why: Concern) -> None:
        self._idle = why
        self._publish(self.watch.idle(self._now(), why))

    def _now(self, sampled_s: float = 0.0) -> Moment:
        """The time, with the box's concerns brought up to it."""
        at = self._clock.now(sampled_s)
        if jump_s := self._clock.jump_s():
            self.watch.log("clock", f"the clock jumped by {jump_s:+.0f} s")
            if at.time_s:
                self.watch.store.journal.date_back(self._clock.started_elapsed_s, at.time_s - at.elapsed_s)
        self._gap_times_s.extend([at.elapsed_s] * min(self._sampler.gaps - self._gaps, REPEATED_GAPS))
        self._gaps = self._sampler.gaps
        self.watch.concerns = tuple(self._concerns(at))
        self.watch.output_concerns = tuple(each for service in self.services for each in service.concerns)
        return at

    def _concerns(self, at: Moment) -> list[Concern]:
        concerns = [self.controller.concern] if self.controller and self.controller.concern else []
        if sum(at.elapsed_s - gap_s < REPEATED_GAPS_WITHIN_S for gap_s in self._gap_times_s) == REPEATED_GAPS:
            concerns.append(Concern(Instrument.OFF_SPEC, "samples are lost again and again"))
        if at.time_s is None:
            concerns.append(Concern(Instrument.MAINTENANCE, "the clock is not set"))
        limited = {name for name, limits in self.config.limits.items() if limits.gross_rms_g}
        if unlimited := [name for name in self.machine.channel_names if name not in limited]:
            concerns.append(
                Concern(Instrument.MAINTENANCE, f"no `gross_rms_g` is set for {', '.join(unlimited)}")
            )
        return concerns

    def _publish(self, status: Status) -> None:
        self._published_s = time.monotonic()
        self._outputs.publish(replace(status, gaps=self._sampler.gaps, lost_frames=self._sampler.lost_frames))
