"""The commands that change nothing, and so are open to anybody at the cable."""

import json
import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, count
from pathlib import Path

import msgspec

from edge.console import tables
from edge.console.charts import QUANTITIES, Quantity, chart
from edge.console.dialogue import Dialogue
from edge.console.layout import HEIGHT, wrap
from edge.console.status_screen import finding_lines, status_screen
from edge.console.words import choose
from edge.errors import InputError
from edge.status import Event, Moment
from edge.storage.history import FILE_NAME, History, Stored
from edge.storage.trend import summarise

_LIVE_FOR_S = 1800.0
_EVENTS_AT_ONCE = 50
_UNITS_S = {"m": 60, "h": 3600, "d": 86_400, "": 86_400}


def status(user: Dialogue, words: Sequence[str]) -> None:
    if words and choose(words[0], ["json"], "option"):
        _show_json(user, user.daemon.status)
    else:
        user.show(status_screen(user.daemon.status, user.daemon.machine.name))


def findings(user: Dialogue, _: Sequence[str]) -> None:
    now = user.daemon.status
    lines = [
        line
        for each in now.findings
        for line in finding_lines(each, Moment(now.elapsed_s, now.time_s), "SUSPECT")
    ]
    lines += [line for text in now.reasons[len(now.findings) :] for line in wrap(text, "NOTE      ")]
    user.page(lines or ["No warning, alarm or concern stands."])


def live(user: Dialogue, _: Sequence[str]) -> None:
    shown, end_s, shown_s = None, time.monotonic() + _LIVE_FOR_S, 0.0
    while time.monotonic() < end_s and not (shown and user.key_pressed()):
        if (now := user.daemon.status) is not shown and time.monotonic() - shown_s > 0.5:
            shown, shown_s = now, time.monotonic()
            speed = "no speed" if now.speed_hz is None else f"{now.speed_hz:.2f} Hz"
            head = f"{now.instrument.value}  {now.condition.value}  {speed}  capture {now.captures}"
            reasons = (line for reason in now.reasons[:3] for line in wrap(reason, "", 2))
            lines = [head + "  [SIMULATED]" * now.simulated, *tables.sensor_lines(now.channels), *reasons]
            user.terminal.write(b"\x1b[H\x1b[2J")
            user.show([*lines[: HEIGHT - 2], "Press any key to stop."])


def sensors(user: Dialogue, _: Sequence[str]) -> None:
    if not (channels := user.daemon.status.channels):
        raise InputError("no signal comes from the ADC. Press Enter to see why.")
    user.page([*tables.sensor_lines(channels), "", *tables.feature_lines(channels)])


def spectrum(user: Dialogue, words: Sequence[str]) -> None:
    capture, speed_hz = user.on_monitor(lambda watch: (watch.capture, watch.status.speed_hz))
    if capture is None:
        raise InputError("no signal comes from the ADC. Press Enter to see why.")
    names = capture.wiring.channels
    rows = [names.index(choose(" ".join(words), names, "channel"))] if words else range(len(names))
    user.page(line for row in rows for line in tables.peak_lines(capture, row, speed_hz))


def learning(user: Dialogue, _: Sequence[str]) -> None:
    user.page(user.on_monitor(lambda watch: tables.learning_lines(watch.monitor)))


def about(user: Dialogue, _: Sequence[str]) -> None:
    user.page(user.on_monitor(lambda watch: tables.about_lines(watch.monitor, user.daemon.status)))


def events(user: Dialogue, words: Sequence[str]) -> None:
    numbers = [int(word) for word in words if word.isdecimal() and len(word) < 10]
    as_json = [choose(word, ["json"], "option") for word in words if not word.isdecimal()]
    with _history(user) as history:
        if as_json:
            _show_json(
                user,
                [each.as_fields() for each in history.events(numbers[0] if numbers else _EVENTS_AT_ONCE)],
            )
        else:
            listed = history.events(numbers[0]) if numbers else _all_events(history)
            user.show(["Newest first, times in UTC."])
            user.page(tables.event_lines(listed, user.daemon.status.elapsed_s))


def trend(user: Dialogue, words: Sequence[str]) -> None:
    name, channel, span_s, as_json = "health", None, None, False
    channels = user.daemon.machine.channel_names
    for word in words:
        if span := re.fullmatch(r"(\d{1,5})([mhd]?)", word):
            span_s = int(span[1]) * _UNITS_S[span[2]]
        elif (chosen := choose(word, [*QUANTITIES, "json", *channels], "option")) == "json":
            as_json = True
        elif chosen in QUANTITIES:
            name = chosen
        else:
            channel = chosen
    now, quantity = user.daemon.status, Quantity(name, channel)
    with _history(user) as history:
        rows = history.trends(now.elapsed_s - (span_s or (_UNITS_S["h"] if as_json else 30 * _UNITS_S["d"])))
        if as_json:
            _show_json(
                user, [{**msgspec.structs.asdict(row.moment), name: quantity.of(row.value)} for row in rows]
            )
        else:
            # The minute under way is not stored yet, and may be the one with the alarm.
            present = Stored(0, Moment(now.elapsed_s), summarise([now]))
            user.show(chart(quantity, chain(rows, [present]), now.elapsed_s))


def _all_events(history: History) -> Iterator[Stored[Event]]:
    """In short reads, as an open query would keep the database's log growing while somebody reads a page."""
    for skip in count(0, _EVENTS_AT_ONCE):
        if not (some := history.events(_EVENTS_AT_ONCE, skip)):
            return
        yield from some


@contextmanager
def _history(user: Dialogue) -> Iterator[History]:
    user.on_monitor(lambda watch: watch.flush())
    try:
        with closing(History(Path(user.daemon.config.state) / FILE_NAME)) as history:
            yield history
    except sqlite3.Error as error:
        raise InputError(f"the history cannot be read ({error}). Type selftest.") from error


def _show_json(user: Dialogue, value: object) -> None:
    user.show([json.dumps(msgspec.json.decode(msgspec.json.encode(value)), separators=(",", ":"))])
