"""The console's commands, and the loop that runs them."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from edge.console import acting, reading
from edge.console.client import PROMPT, REFUSED
from edge.console.dialogue import CancelledError, Dialogue, LeftError
from edge.console.words import choose
from edge.errors import InputError
from edge.update.running import Updates


@dataclass(frozen=True)
class Command:
    run: Callable[[Dialogue, Sequence[str]], None]
    arguments: str
    summary: str


def _help(user: Dialogue, _: Sequence[str]) -> None:
    user.show(
        f"{f'{name} {each.arguments}':32}{each.summary}" for name, each in COMMANDS.items() if each.summary
    )


def _exit(_user: Dialogue, _words: Sequence[str]) -> None:
    raise LeftError


def _script(user: Dialogue, words: Sequence[str]) -> None:
    user.paged, user.scripted = "paged" in words, True


def _updates(user: Dialogue, _: Sequence[str]) -> None:
    if not (updates := Updates.of(user.daemon)):
        raise InputError("this monitor takes no updates.")
    user.say(f"Box {updates.slots.box()} runs {updates.running}.")
    if outcome := updates.slots.record.outcome:
        user.say(f"The last update: {outcome.text}")


def _link(user: Dialogue, _: Sequence[str]) -> None:
    from edge.link.messages import GREETING, SILENCE_S
    from edge.link.server import Server

    # The tail of a frame may reach the text console, where it must not be able to change anything.
    user.lock()
    user.key_pressed()
    user.say(f"For push and pull. Text is back after {SILENCE_S:.0f} s of silence. {GREETING}")
    Server(user, user.gate, user.closing).serve()


COMMANDS = {
    "status": Command(reading.status, "[json]", "the first screen, as Enter shows it"),
    "findings": Command(reading.findings, "", "every warning, alarm and concern in full"),
    "live": Command(reading.live, "", "levels each second; tap a sensor to see it"),
    "events": Command(reading.events, "[COUNT] [json]", "the log, newest first"),
    "trend": Command(
        reading.trend, "[WHAT] [CH] [12h] [json]", "health, rms, peak, velocity, entropy, speed"
    ),
    "spectrum": Command(reading.spectrum, "[CHANNEL]", "the strongest lines now"),
    "sensors": Command(reading.sensors, "", "levels and the eight features"),
    "learning": Command(reading.learning, "", "the baseline's progress"),
    "about": Command(reading.about, "", "version, model and lost samples"),
    "updates": Command(_updates, "", "this box's id, and how the last push ended"),
    "ack": Command(acting.ack, "", "PIN: mark the alarm as seen; flags stay"),
    "reset": Command(acting.reset, "", "PIN: clear warnings and alarms after repair"),
    "relearn": Command(acting.relearn, "", "PIN: learn a new healthy state"),
    "accept": Command(acting.accept, "", "PIN: trust a model from another machine"),
    "force": Command(acting.force, "OUTPUT on|off", "PIN: wiring check; `force end` stops it"),
    "selftest": Command(acting.selftest, "", "PIN: check the box"),
    "clock": Command(acting.clock, "[YYYY-MM-DD HH:MM]", "PIN: set the time, in UTC"),
    "lock": Command(acting.lock, "", "ask for the PIN again"),
    "exit": Command(_exit, "", "lock and leave"),
    "help": Command(_help, "", "this list"),
    "link": Command(_link, "", ""),
    "script": Command(_script, "", ""),
}
_OTHER_NAMES = {
    "?": "help",
    "acknowledge": "ack",
    "features": "sensors",
    "levels": "sensors",
    "logout": "exit",
    "model": "about",
    "quit": "exit",
    "self-test": "selftest",
    "version": "about",
}


def converse(user: Dialogue) -> None:
    """Until the person leaves. Raises `OSError` when the terminal goes or stalls."""
    with suppress(LeftError):
        while True:
            try:
                name, *words = user.ask(PROMPT, timeout_s=math.inf).lower().split() or ["status"]
                COMMANDS[_OTHER_NAMES.get(name) or choose(name, COMMANDS, "command")].run(user, words)
            except CancelledError:
                _refuse(user, "")
            except InputError as error:
                text = str(error)
                _refuse(user, text[0].upper() + text[1:])


def _refuse(user: Dialogue, text: str) -> None:
    user.say(text)
    if user.scripted:
        user.terminal.write(REFUSED)
