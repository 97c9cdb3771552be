"""The sender's side of a push, over the cable or the local socket."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import msgspec

from edge.errors import InputError
from edge.link import messages as m
from edge.link.client import Link
from edge.update.package import Package

_RESTART_S = 300.0
"""Two trials that each end in the watchdog, and the start after them."""
_POLL_S = 0.2
_MOST_STARTS = 20


@dataclass(frozen=True)
class Sender:
    pin: Callable[[], str]
    agree: Callable[[m.Checked], None]
    """Called before anything changes on the box. It raises to stop."""
    progress: Callable[[int, int], None] = lambda _done, _total: None


class Pushed(msgspec.Struct, frozen=True):
    box: str
    installed: bool
    outcome: str
    changes: list[str]
    warnings: list[str]


def send(link: Link, package: Package, sender: Sender) -> Pushed:
    """Raises `InputError` where the box refuses the update, and otherwise waits for the end of its trial."""
    link.pin = cache(sender.pin)
    agreed = None
    for _ in range(_MOST_STARTS):
        with suppress(m.StartOverError):
            checked = _deliver(link, package, sender)
            if checked != agreed:
                sender.agree(checked)
                agreed = checked
            if _install(link, package.header.sequence):
                return _await_outcome(link, package.header.sequence, checked)
    raise InputError("the link breaks again and again. Check the cable, and run this again.")


def _deliver(link: Link, package: Package, sender: Sender) -> m.Checked:
    sequence, body = package.header.sequence, package.body
    kept = count = link.call(m.Offer(package.head), m.Received).count
    while count < len(body):
        sender.progress(count, len(body))
        count = link.call(m.Write(sequence, count, body[count : count + m.CHUNK_BYTES]), m.Received).count
    sender.progress(count, len(body))
    try:
        return link.call(m.Check(sequence), m.Checked)
    except InputError as error:
        # A power cut may have torn what the box kept of an earlier transfer, which it has now dropped.
        if kept and "the update is damaged" in str(error):
            raise m.StartOverError from error
        raise


def _install(link: Link, sequence: int) -> bool:
    """False where the box has forgotten the check, as it does while a person thinks."""
    before = link.about().outcome
    try:
        link.call(m.Install(sequence), m.Done)
    except m.StartOverError:
        # The first request may have got through, and only its answer not.
        about = link.about()
        return about.trial == sequence or bool(
            about.outcome and about.outcome != before and about.outcome.sequence == sequence
        )
    return True


def _await_outcome(link: Link, sequence: int, checked: m.Checked) -> Pushed:
    link.expect_restart()
    link.patience_s, deadline_s = _RESTART_S, time.monotonic() + _RESTART_S
    while time.monotonic() < deadline_s:
        about = link.about()
        if about.running and about.trial != sequence:
            if not about.outcome or about.outcome.sequence != sequence:
                break
            outcome = about.outcome
            return Pushed(about.box, outcome.installed, outcome.text, checked.changes, checked.warnings)
        time.sleep(_POLL_S)
    raise InputError("the box does not say how the update ended. Type `updates` at its console.")
