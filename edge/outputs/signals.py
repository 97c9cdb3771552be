"""The one table from the two states to the on/off signals that every output carries."""

from dataclasses import dataclass

from edge.status import Condition, Instrument, Status


@dataclass(frozen=True)
class Signals:
    system_ok: bool
    warning: bool
    """Also on with `alarm`, so that a controller wired to this alone misses nothing."""
    alarm: bool
    covered: bool


def signals(status: Status) -> Signals:
    measuring = status.instrument not in (Instrument.FAILURE, Instrument.CHECK)
    judged = status.condition not in (Condition.UNKNOWN, Condition.STOPPED)
    return Signals(
        system_ok=measuring and not status.unknown_lasting,
        warning=status.condition in (Condition.WARNING, Condition.ALARM),
        alarm=status.condition is Condition.ALARM,
        covered=measuring and judged and status.covered,
    )
