"""Text for a screen of 80 by 24 that knows only ASCII."""

import textwrap
import unicodedata
from datetime import datetime, timezone

from edge.status import Moment

WIDTH, HEIGHT = 79, 24


def ascii_text(text: str) -> str:
    """Accents are dropped, and whatever else is not plain ASCII shows as `?`."""
    if text.isascii() and text.isprintable():
        return text
    plain = (char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return "".join(char if " " <= char <= "~" else "?" for char in plain)


def wrap(text: str, first: str = "", most_lines: int | None = None) -> list[str]:
    """`first` leads the first line, and the others are indented as far."""
    return textwrap.wrap(
        ascii_text(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first),
        max_lines=most_lines,
    ) or [first]


def cell(text: str, width: int) -> str:
    return ascii_text(text)[:width].ljust(width)


def span_text(seconds: float) -> str:
    for unit, unit_s, least in (("days", 86_400, 2), ("h", 3600, 2), ("min", 60, 2)):
        if seconds >= least * unit_s:
            return f"{seconds / unit_s:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def date_text(time_s: float | None) -> str:
    if time_s is None:
        return "clock not set"
    return datetime.fromtimestamp(time_s, timezone.utc).strftime("%Y-%m-%d %H:%M")


def ago_text(then: Moment, now: Moment) -> str:
    """Elapsed time stands still while the box is off, and the clock may have been wrong."""
    watched_s = now.elapsed_s - then.elapsed_s
    if then.time_s is None or now.time_s is None:
        return f"at least {span_text(watched_s)} ago"
    return f"{span_text(max(watched_s, now.time_s - then.time_s))} ago, {date_text(then.time_s)} UTC"
