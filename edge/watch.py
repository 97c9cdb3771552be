"""A monitor with its state folder: what is stored and when, and the acts of people, which are logged."""

import math

from msgspec.structs import replace

from edge.capture import Capture
from edge.config import Judging
from edge.diagnosis.baseline.baseline import Policy
from edge.diagnosis.baseline.judge import BaselineJudge
from edge.diagnosis.evidence import Level
from edge.diagnosis.motion import Reported
from edge.diagnosis.network.judge import ModelJudge
from edge.errors import InputError
from edge.monitor import Monitor
from edge.status import Concern, Event, Instrument, Moment, Status
from edge.storage.changes import Changes
from edge.storage.store import BASELINE_NAME, Store
from edge.storage.trend import ROW_S, summarise
from edge.storage.waveform import RecentCaptures

SAVE_EVERY_S = 600.0
SAVE_ROUTINE_AFTER_S = 60.0
FORCED_S = 60.0
_DURABLE_WAIT_S = 0.5
_WAVEFORM_EVERY_S = {Level.WARNING: 6 * 3600.0, Level.ALARM: 600.0}


class Watch:
    def __init__(
        self, store: Store, judging: Judging, model: ModelJudge | None, learning: Policy | None, *, live: bool
    ) -> None:
        """Without `learning` there is no baseline. A replay is not `live`, and stores no waveforms."""
        self.store = store
        self.concerns: tuple[Concern, ...] = ()
        self.output_concerns: tuple[Concern, ...] = ()
        self.capture: Capture | None = None
        """The newest, while captures come."""
        self._check: str | None = None
        self._forced: dict[str, tuple[bool, float]] = {}
        self._learning, self._live = learning, live
        self._baseline_trouble: tuple[Concern, ...] = ()
        self.monitor = Monitor(judging, store.memory, model, self._stored_baseline())
        self.status = self.monitor.status
        self._changes = Changes(self.status)
        self._recent = RecentCaptures()
        self._minute: list[Status] = []
        self._waveform_s: dict[Level, float] = {}
        self._save_at_s = self.status.elapsed_s
        self._baseline_saved_s = self.status.elapsed_s

    def process(self, capture: Capture, at: Moment, reported: Reported, gap_s: float = 0.0) -> Status:
        self.monitor.process(capture, at, reported, gap_s)
        self.capture = capture
        return self._record(capture)

    def idle(self, at: Moment, why: Concern) -> Status:
        self.monitor.idle(at, why)
        self.capture = None
        return self._record()

    def log(self, kind: str, text: str) -> None:
        self.store.journal.add(self._at, Event(kind, text))
        self._save_at_s = min(self._save_at_s, self.status.elapsed_s + SAVE_ROUTINE_AFTER_S)

    def acknowledge(self, who: str) -> None:
        self.monitor.acknowledge()
        self.log_act(f"acknowledged {who}")

    def reset(self, who: str) -> None:
        self.monitor.reset()
        self._waveform_s.clear()
        self.log_act(f"reset {who}")

    def accept_model(self, who: str) -> None:
        if not self.monitor.model:
            raise InputError("there is no model to accept.")
        self.monitor.accept(self.monitor.model)
        self.log_act(f"model {self.monitor.model.digest[:12]} accepted for this machine {who}")

    def check_relearn(self) -> Policy:
        if self._learning is None:
            raise InputError('this monitor learns no baseline. Change `learn = "off"` in its settings.')
        if self.status.findings:
            raise InputError(
                "a warning or alarm stands, and would be learned as healthy. Repair and reset first."
            )
        return self._learning

    def relearn(self, who: str) -> None:
        policy = self.check_relearn()
        self._save(baseline=True)
        kept = self.store.retire_baseline()
        self._baseline_trouble = ()
        self.monitor.relearn(BaselineJudge(policy))
        self.log_act(
            f"relearning started {who}" + (f"; the old baseline is kept as {kept.name}" if kept else "")
        )

    def force(self, outputs: dict[str, bool], who: str) -> None:
        """Hold these outputs for `FORCED_S`, beside those that are held already. With none, release all."""
        until_s = self.status.elapsed_s + FORCED_S
        self._forced = self._forced | {name: (on, until_s) for name, on in outputs.items()} if outputs else {}
        self.log_act(f"{_forcing(outputs) if outputs else 'forcing ended'} {who}")

    def set_check(self, what: str | None) -> None:
        """`instrument` is CHECK for as long as something, such as an update, is named here."""
        self._check = what
        self._record()

    def flush(self) -> None:
        self._save(wait_s=_DURABLE_WAIT_S)

    def log_act(self, text: str) -> None:
        self.log("operator", text)
        self._record()
        self.flush()

    def close(self) -> None:
        self._record()
        self._end_minute()
        self._save(baseline=True)

    @property
    def _at(self) -> Moment:
        return Moment(self.status.elapsed_s, self.status.time_s)

    def _stored_baseline(self) -> BaselineJudge | None:
        if self._learning is None:
            return None
        try:
            return BaselineJudge(self._learning, self.store.read_baseline())
        except (InputError, OSError) as error:
            # Learning afresh by itself could take a damaged gearbox for a healthy one.
            text = f"{BASELINE_NAME} is not used until somebody restores it or relearns: {error}"
            self._baseline_trouble = (Concern(Instrument.MAINTENANCE, text),)
            return None

    def _record(self, capture: Capture | None = None) -> Status:
        forced = self._still_forced()
        checks = [Concern(Instrument.CHECK, text) for text in (self._check, _forcing(forced)) if text]
        troubles = (*self.concerns, *self.output_concerns, *self.store.concerns, *self._baseline_trouble)
        self.monitor.concerns = (*checks, *troubles)
        self.status = status = replace(self.monitor.status, forced=forced)
        if capture and self._live:
            self._recent.add(capture, status)
        if self._minute and status.elapsed_s - self._minute[0].elapsed_s >= ROW_S:
            self._end_minute()
        self._minute.append(status)

        of_findings = self._changes.of_findings(status)
        of_baseline = self.monitor.baseline.take_events() if self.monitor.baseline else []
        for event in (
            *of_findings,
            *(Event("baseline", text) for text in of_baseline),
            *self._changes.of_states(status),
        ):
            self.log(event.kind, event.text)
        if of_findings or of_baseline:
            # An alarm is on the disk before anybody sees it, unless the disk is slow.
            self._save(baseline=bool(of_baseline), wait_s=_DURABLE_WAIT_S if self._live else 0)
            self._keep_waveform({event.kind for event in of_findings})
        elif status.elapsed_s >= self._save_at_s and self._live:
            judge, since_s = self.monitor.baseline, status.elapsed_s - self._baseline_saved_s
            self._save(baseline=judge is not None and since_s >= judge.baseline.save_every_s)
        return status

    def _still_forced(self) -> dict[str, bool]:
        for name in [name for name, (_, until_s) in self._forced.items() if until_s <= self.status.elapsed_s]:
            del self._forced[name]
            self.log("operator", f"forcing of {name} timed out")
        return {name: on for name, (on, _) in self._forced.items()}

    def _end_minute(self) -> None:
        if self._minute:
            last = self._minute[-1]
            self.store.journal.add(Moment(last.elapsed_s, last.time_s), summarise(self._minute))
        self._minute = []

    def _keep_waveform(self, kinds: set[str]) -> None:
        level = Level.ALARM if "alarm" in kinds else Level.WARNING if "warning" in kinds else None
        if not (level and self._live):
            return
        if self.status.elapsed_s - self._waveform_s.get(level, -math.inf) >= _WAVEFORM_EVERY_S[level]:
            self._waveform_s[level] = self.status.elapsed_s
            monitor = self.monitor
            model = monitor.model.content if monitor.model else None
            baseline = monitor.baseline.baseline.to_bytes() if monitor.baseline else None
            waveform = self._recent.waveform(
                level, monitor.judging, model, monitor.memory.accepted_model, baseline
            )
            self.store.journal.add(self._at, waveform)

    def _save(self, *, baseline: bool = False, wait_s: float = 0.0) -> None:
        self._save_at_s = self.status.elapsed_s + SAVE_EVERY_S
        content = None
        if baseline and (judge := self.monitor.baseline) and judge.baseline.revision and judge.wiring:
            content, self._baseline_saved_s = judge.baseline.to_bytes(), self.status.elapsed_s
        self.store.save(self.monitor.memory, content, wait_s=wait_s)


def _forcing(outputs: dict[str, bool]) -> str:
    return ", ".join(f"{name} forced {'on' if on else 'off'}" for name, on in outputs.items())
