"""The commands that change something. Each needs the PIN, and is logged."""

import time
from collections.abc import Sequence
from datetime import datetime, timezone

from edge.clock import EARLIEST_TIME_S
from edge.console.dialogue import Dialogue
from edge.console.layout import date_text
from edge.console.words import choose
from edge.diagnosis.network.judge import checked_faults
from edge.errors import InputError
from edge.outputs.signals import FAULT_PREFIX, SIGNAL_NAMES, line_is_on
from edge.self_test import self_test
from edge.watch import FORCED_S

_LATEST_YEAR = 2099
_MAY_REACT = "The turbine's controller may react: system_ok drops meanwhile."


def ack(user: Dialogue, _: Sequence[str]) -> None:
    _need_finding(user)
    user.unlock()
    user.on_monitor(lambda watch: watch.acknowledge(user.terminal.place))
    user.say("Acknowledged. The flags stay as they are until reset.")


def reset(user: Dialogue, _: Sequence[str]) -> None:
    _need_finding(user)
    user.unlock()
    user.confirm("This clears every warning and alarm, and the controller may restart the machine.")
    user.on_monitor(lambda watch: watch.reset(user.terminal.place))
    user.say(
        "Reset. OK comes only when the gearbox has run and looks healthy; a fault that is left alarms again."
    )


def relearn(user: Dialogue, _: Sequence[str]) -> None:
    user.on_monitor(lambda watch: watch.check_relearn())
    user.unlock()
    user.confirm(
        "How the gearbox runs from now on will count as healthy. Do this only after a repair or a new sensor."
    )
    user.on_monitor(lambda watch: watch.relearn(user.terminal.place))
    user.say("Learning anew. The old baseline is kept.")


def accept(user: Dialogue, _: Sequence[str]) -> None:
    if not user.daemon.status.advisory:
        raise InputError("no model is waiting to be accepted.")
    user.unlock()
    user.confirm(
        "This model was not trained on this machine. Once accepted, its verdict raises and clears flags."
    )
    user.on_monitor(lambda watch: watch.accept_model(user.terminal.place))
    user.say("Accepted.")


def force(user: Dialogue, words: Sequence[str]) -> None:
    config = user.daemon.config
    faults = user.on_monitor(lambda watch: checked_faults(config, watch.monitor.model))
    heartbeat = ["heartbeat"] if config.gpio and config.gpio.heartbeat is not None else []
    outputs = [*SIGNAL_NAMES, *heartbeat, *(FAULT_PREFIX + fault for fault in faults)]
    if not words:
        user.say(f"force OUTPUT on|off, or force end. The outputs: {', '.join(outputs)}.")
        return
    output = choose(" ".join(words[:-1] or words), [*outputs, "end"], "output")
    if output == "end":
        user.unlock()
        user.on_monitor(lambda watch: watch.force({}, user.terminal.place))
        user.say("No output is forced.")
        return
    on = choose(words[-1] if words[1:] else "on", ["on", "off"], "level") == "on"
    user.unlock()
    if not user.daemon.status.forced:
        user.confirm(f"{_MAY_REACT} It may also stop the turbine on a forced warning or alarm.")
    user.on_monitor(lambda watch: watch.force({output: on}, user.terminal.place))
    if output != "heartbeat" and line_is_on(user.daemon.status, output) != on:
        user.say(
            f"{output} stays {'off' if on else 'on'}: forcing never hides a real warning, alarm or failure."
        )
    else:
        user.say(
            f"{output} is forced {'on' if on else 'off'} for {FORCED_S:.0f} s. Type force end to stop sooner."
        )


def selftest(user: Dialogue, _: Sequence[str]) -> None:
    user.unlock()
    user.confirm(_MAY_REACT)
    user.on_monitor(lambda watch: watch.set_check("self-test"))
    try:
        checks = user.on_monitor(self_test)
    finally:
        user.on_monitor(lambda watch: watch.set_check(None))
    outcome = "passed" if all(check.passed for check in checks) else "FAILED"
    user.on_monitor(lambda watch: watch.log_act(f"self-test {outcome} {user.terminal.place}"))
    user.say(*map(str, checks))
    if outcome != "passed":
        raise InputError("the self-test FAILED.")
    user.say("The self-test passed.")


def clock(user: Dialogue, words: Sequence[str]) -> None:
    if not words:
        user.say(f"UTC: {date_text(user.daemon.status.time_s)}. To set it: clock YYYY-MM-DD HH:MM")
        return
    try:
        asked = datetime.fromisoformat(" ".join(words).upper().removesuffix("UTC").removesuffix("Z").strip())
    except ValueError as error:
        raise InputError("write the time in UTC as YYYY-MM-DD HH:MM.") from error
    time_s = asked.replace(tzinfo=asked.tzinfo or timezone.utc).timestamp()
    if time_s < EARLIEST_TIME_S or asked.year > _LATEST_YEAR or ":" not in "".join(words):
        raise InputError("give today's date and the time, in UTC, as YYYY-MM-DD HH:MM.")
    asked_s = time.monotonic()
    user.unlock()
    try:
        time.clock_settime(time.CLOCK_REALTIME, time_s + time.monotonic() - asked_s)
    except OSError as error:
        raise InputError(
            f"the clock was not set ({error.strerror}). Only the installed service may."
        ) from error
    user.on_monitor(
        lambda watch: watch.log_act(f"clock set to {date_text(time_s)} UTC {user.terminal.place}")
    )
    user.say(f"The clock is set to {date_text(time_s)} UTC.")


def lock(user: Dialogue, _: Sequence[str]) -> None:
    user.lock()
    user.say("Locked.")


def _need_finding(user: Dialogue) -> None:
    if not user.daemon.status.findings:
        raise InputError("no warning or alarm stands.")
