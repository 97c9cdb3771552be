"""The events that a run of statuses amounts to."""

from edge.status import Event, Status

_ROUTINE_EVERY_S = 5.0


class Changes:
    def __init__(self, status: Status) -> None:
        self._findings = {finding.key: finding for finding in status.findings}
        self._logged: dict[str, tuple[object, float]] = {}

    def of_findings(self, status: Status) -> list[Event]:
        before, self._findings = self._findings, {finding.key: finding for finding in status.findings}
        raised = [
            each for each in status.findings if each.key not in before or each.level > before[each.key].level
        ]
        standing = {*self._findings, *(key.partition("/")[0] for key in self._findings)}
        return [
            *(Event(each.level.name.lower(), each.reason) for each in raised),
            *(Event("cleared", each.reason) for key, each in before.items() if key not in standing),
        ]

    def of_states(self, status: Status) -> list[Event]:
        """A state that flickers is logged only every few seconds."""
        why = "; ".join(concern.text for concern in status.concerns)
        states = {
            "instrument": (
                (status.instrument, len(status.concerns)),
                f"{status.instrument.value} {why}".strip(),
            ),
            "condition": (status.condition, status.condition.value),
        }
        events = []
        for kind, (state, text) in states.items():
            logged, logged_s = self._logged.get(kind, (None, -_ROUTINE_EVERY_S))
            if state != logged and status.elapsed_s - logged_s >= _ROUTINE_EVERY_S:
                self._logged[kind] = (state, status.elapsed_s)
                events.append(Event(kind, text))
        return events
