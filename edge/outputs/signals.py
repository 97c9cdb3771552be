"""The one table from the two states to the on/off signals that every output carries."""

from dataclasses import dataclass, fields

from edge.status import Condition, Instrument, Status


@dataclass(frozen=True)
class Signals:
    system_ok: bool
    warning: bool
    """Also on with `alarm`, so that a controller wired to this alone misses nothing."""
    alarm: bool
    covered: bool


SIGNAL_NAMES = tuple(each.name for each in fields(Signals))
FAULT_PREFIX = "faults."


def signals(status: Status) -> Signals:
    """Forcing, for a wiring check, can add a warning or an alarm but not hide one, nor hide blindness."""
    forced = status.forced
    measuring = status.instrument not in (Instrument.FAILURE, Instrument.CHECK)
    seeing = status.instrument is not Instrument.FAILURE and not status.unknown_lasting
    judged = status.condition not in (Condition.UNKNOWN, Condition.STOPPED)
    return Signals(
        system_ok=seeing and forced.get("system_ok", measuring),
        warning=status.condition in (Condition.WARNING, Condition.ALARM) or forced.get("warning", False),
        alarm=status.condition is Condition.ALARM or forced.get("alarm", False),
        covered=forced.get("covered", measuring and judged and status.covered),
    )


def line_is_on(status: Status, name: str) -> bool:
    """For one of `SIGNAL_NAMES`, or `faults.` and a fault's name."""
    if name.startswith(FAULT_PREFIX):
        return name.removeprefix(FAULT_PREFIX) in status.faults or status.forced.get(name, False)
    return bool(getattr(signals(status), name))
