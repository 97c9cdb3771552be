"""The first screen: does the box work, how was the gearbox when it last ran, and what is to be done."""

from edge.console.layout import HEIGHT, WIDTH, ago_text, cell, date_text, wrap
from edge.diagnosis.alarm import Finding
from edge.diagnosis.evidence import WARNING_INDEX
from edge.status import Condition, Instrument, Moment, Status

_BOX = {
    Instrument.NORMAL: "measuring",
    Instrument.MAINTENANCE: "measuring, but the box needs care",
    Instrument.OFF_SPEC: "measuring with doubt",
    Instrument.CHECK: "starting or under test",
    Instrument.FAILURE: "BLIND, it cannot see the gearbox",
}
_GEARBOX = {
    Condition.UNKNOWN: "not judged; do not take it for healthy",
    Condition.STOPPED: "at standstill, with no warning or alarm",
    Condition.LEARNING: "its healthy state is still being learned",
    Condition.OK: "nothing wrong is seen",
    Condition.WARNING: "something has changed",
    Condition.ALARM: "damage is likely; latched until reset",
}
_MOST_CONCERNS = 3


def status_screen(status: Status, machine_name: str) -> list[str]:
    now = Moment(status.elapsed_s, status.time_s)
    clock = date_text(status.time_s) + " UTC" * (status.time_s is not None)
    title = f"gearwatch  {'[SIMULATED] ' * status.simulated}{machine_name}"
    head = [
        cell(title, WIDTH - len(clock) - 1) + " " + clock,
        "-" * WIDTH,
        *_box(status),
        *_gearbox(status, now),
    ]
    foot = [
        *wrap(_advice(status), "TO DO     ", 3),
        "-" * WIDTH,
        "Enter shows this again. Type help for the commands.",
    ]
    # The last row is the prompt's.
    return [*head, *_suspects(status, now, HEIGHT - 1 - len(head) - len(foot)), *foot]


def _box(status: Status) -> list[str]:
    lines = [f"BOX       {status.instrument.value}: {_BOX[status.instrument]}"]
    for concern in status.concerns[:_MOST_CONCERNS]:
        lines += wrap(concern.text, " " * 10, 2 if concern is status.concerns[0] else 1)
    if more := status.concerns[_MOST_CONCERNS:]:
        lines.append(f"{'':10}and {len(more)} more: type findings")
    return lines


def _gearbox(status: Status, now: Moment) -> list[str]:
    acknowledged = " (acknowledged)" * status.acknowledged
    lines = [f"GEARBOX   {status.condition.value}{acknowledged}: {_GEARBOX[status.condition]}"]
    notes = status.reasons[len(status.findings) + len(status.concerns) :]
    speed = (
        "no speed"
        if status.speed_hz is None
        else f"{status.speed_hz:.1f} Hz ({60 * status.speed_hz:.0f} rpm)"
    )
    verdict = f"network says {status.verdict}{' (advisory)' * status.advisory}" if status.verdict else ""
    present = (
        ["stopped" if status.speed_hz == 0 else speed, verdict, *notes[:1]]
        if status.channels
        else ["no signal"]
    )
    lines += wrap("; ".join(filter(None, present)), "NOW       ", 2)
    if not (run := status.last_run):
        return [*lines, "LAST RUN  none has been judged yet"]
    was = run.condition + (f" at {run.speed_hz:.1f} Hz" if run.speed_hz else "")
    lines += wrap(f"{was}, {ago_text(Moment(run.elapsed_s, run.time_s), now)}", "LAST RUN  ", 1)
    if run.worst_key:
        part = run.worst_key.partition("/")[2] or run.worst_key
        lines += wrap(
            f"health index {run.worst_index:.2f} ({WARNING_INDEX} warns, 1 alarms): {part}", " " * 10, 1
        )
    return lines


def finding_lines(finding: Finding, now: Moment, lead: str = "", most_lines: int | None = None) -> list[str]:
    since = ago_text(Moment(finding.since_elapsed_s, finding.since_time_s), now)
    return [*wrap(finding.reason, lead.ljust(10), most_lines), f"{'':10}{finding.level.name}, raised {since}"]


def _suspects(status: Status, now: Moment, room: int) -> list[str]:
    lines: list[str] = []
    for number, finding in enumerate(status.findings):
        block = finding_lines(finding, now, "SUSPECT", 3)
        left = len(status.findings) - number
        if len(lines) + len(block) + (left > 1) > room:
            return [*lines, f"{'':10}and {left} more: type findings"]
        lines += block
    return lines or ["SUSPECT   no part"]


def _advice(status: Status) -> str:
    steps = []
    if status.condition is Condition.ALARM:
        steps.append(
            "Inspect the suspect part and the oil before the gearbox runs again. After repair: reset."
        )
    elif status.condition is Condition.WARNING:
        steps.append("Plan an inspection of the suspect part. Type trend to see how fast it grows.")
    if status.instrument in (Instrument.FAILURE, Instrument.OFF_SPEC):
        steps.append("Check the sensors, cables and ADC: type live and tap each sensor.")
    elif status.instrument is Instrument.MAINTENANCE:
        steps.append("See to what BOX says above.")
    if not steps and status.condition is Condition.UNKNOWN:
        steps.append("Look again when the gearbox has run steadily for a minute.")
    if not steps and status.last_run and status.last_run.condition == Condition.LEARNING:
        steps.append("Nothing. Type learning to see how far it has got.")
    return " ".join(steps) or "Nothing."
