"""The result of an acceptance run: a page to sign, and the same as JSON."""

import json
from collections.abc import Sequence
from datetime import datetime, timezone
from hashlib import sha256

from edge.storage.files import replace_file, unused_name
from edge.text import printable
from training.bench.plan import Plan
from training.bench.schedule import Take
from training.bench.trial import Outcome

FORMAT_VERSION = 1
_HEADINGS = ("Specimen", "Point", "Detection", "False alarms", "Flags", "Result")


def outcome_text(outcome: Outcome) -> str:
    if outcome.failure:
        return f"FAIL: {outcome.failure}"
    if outcome.detection_s is None:
        return f"PASS: no flag in {outcome.judged_s:.0f} s"
    return f"PASS: detected in {outcome.detection_s:.0f} s"


class Report:
    """Each run has files of its own. A point that was not run fails the whole."""

    def __init__(self, plan: Plan, takes: Sequence[Take]) -> None:
        self._plan = plan
        self._digest = sha256(plan.path.read_bytes()).hexdigest()
        self._started = datetime.now(timezone.utc).isoformat(timespec="seconds")
        self.path = unused_name(plan.output / "acceptance.txt", "run")
        self.outcomes = {take: Outcome(take) for take in takes}
        self.interruption: str | None = None

    @property
    def passed(self) -> bool:
        return not self.interruption and not any(each.failure for each in self.outcomes.values())

    @property
    def summary(self) -> str:
        outcomes = self.outcomes.values()
        times_s = [each.detection_s for each in outcomes if each.detection_s is not None]
        return (
            f"{'PASS' if self.passed else 'FAIL'}{' (SIMULATED)' if self._plan.simulator else ''}: "
            f"{sum(not each.failure for each in outcomes)} of {len(outcomes)} points passed, "
            f"{sum(each.false_alarms for each in outcomes)} false alarms, "
            + (f"slowest detection {max(times_s):.0f} s." if times_s else "no fault detected.")
        )

    def fields(self) -> dict[str, object]:
        return {
            "format_version": FORMAT_VERSION,
            "passed": self.passed,
            "simulated": self._plan.simulator is not None,
            "started": self._started,
            "plan": self._plan.path.name,
            "plan_sha256": self._digest,
            "criteria": self._criteria(),
            "interruption": self.interruption,
            "points": [_point_fields(each) for each in self.outcomes.values()],
        }

    def save(self) -> None:
        replace_file(self.path, "".join(f"{printable(line)}\n" for line in self._lines()).encode())
        replace_file(self.path.with_suffix(".json"), json.dumps(self.fields(), indent=2).encode())

    def _criteria(self) -> str:
        settings = self._plan.settings.acceptance
        assert settings
        return (
            f"healthy, no flag in {settings.healthy_s:g} s of judged running; faulty, {settings.level}"
            f"{' with the right fault flags' * settings.name_faults} within {settings.detect_within_s:g} s"
        )

    def _lines(self) -> list[str]:
        rows = [_HEADINGS, *map(_cells, self.outcomes.values())]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return [
            f"Acceptance of a gearwatch monitor on {self._plan.machine.name or 'an unnamed machine'}",
            self.summary,
            *([f"The run was cut short: {self.interruption}"] if self.interruption else []),
            "",
            f"Started:  {self._started}",
            f"Plan:     {self._plan.path.name}, SHA-256 {self._digest}",
            f"To pass:  {self._criteria()}",
            "",
            *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
            "",
            "Monitor and model: ____________________   Signed: ____________________   Date: __________",
        ]


def _cells(outcome: Outcome) -> tuple[str, ...]:
    return (
        str(outcome.take.fitting),
        str(outcome.take),
        "-" if outcome.detection_s is None else f"{outcome.detection_s:.0f} s",
        str(outcome.false_alarms),
        "+".join(outcome.faults) or "-",
        outcome_text(outcome),
    )


def _point_fields(outcome: Outcome) -> dict[str, object]:
    take = outcome.take
    return {
        "specimen": take.fitting.specimen.name,
        "label": take.fitting.specimen.label,
        "mounting": take.fitting.mounting,
        "run": take.run,
        "speed_hz": take.ramp.speed_hz[0],
        "load": take.ramp.load_nm[0],
        "passed": outcome.failure is None,
        "failure": outcome.failure,
        "detection_s": None if outcome.detection_s is None else round(outcome.detection_s, 1),
        "false_alarms": outcome.false_alarms,
        "judged_s": round(outcome.judged_s, 1),
        "faults": outcome.faults,
    }
