"""All of a monitor's outputs as one."""

from edge.outputs.outlet import Outlet, Output
from edge.outputs.systemd import notify
from edge.status import Concern, Condition, Instrument, Status

_NONE_YET = Status(instrument=Instrument.CHECK, condition=Condition.UNKNOWN)


class FanOut:
    def __init__(self, status: Status = _NONE_YET) -> None:
        self.status = status
        """The one published last."""
        self._outlets: list[Outlet] = []

    @property
    def concerns(self) -> list[Concern]:
        return [concern for outlet in self._outlets if (concern := outlet.concern)]

    def add(self, output: Output, backlog: int = 1) -> None:
        self._outlets.append(Outlet(output, backlog))

    def publish(self, status: Status) -> None:
        self.status = status
        for outlet in self._outlets:
            outlet.send(status)
        notify(f"WATCHDOG=1\nSTATUS={status.instrument.value} {status.condition.value}")

    def close(self) -> None:
        for outlet in self._outlets:
            outlet.close()
