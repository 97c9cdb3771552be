"""What the monitor must not forget when it restarts."""

import msgspec

from edge.diagnosis.alarm import Finding


class LastRun(msgspec.Struct, frozen=True):
    """The last capture of a running gearbox that was judged or learned from."""

    condition: str
    elapsed_s: float
    time_s: float | None = None
    speed_hz: float | None = None
    worst_key: str = ""
    worst_index: float = 0.0


class Memory(msgspec.Struct, frozen=True):
    findings: tuple[Finding, ...] = ()
    accepted_model: str | None = None
    """The digest of a model from another machine that somebody accepted for this one."""
    last_run: LastRun | None = None
    elapsed_s: float = 0.0
