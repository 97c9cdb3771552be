"""A typed word, matched in any letter case, with a suggestion for a slip."""

from collections.abc import Iterable
from difflib import get_close_matches

from edge.console.layout import ascii_text
from edge.errors import InputError

_MOST_LISTED = 12


def choose(word: str, choices: Iterable[str], what: str) -> str:
    known = {ascii_text(choice).lower(): choice for choice in choices}
    if word in known:
        return known[word]
    close = [each for each in known if each.startswith(word)] or get_close_matches(word, known, 1)
    if close:
        hint = f"Did you mean {' or '.join(close[:3])}?"
    else:
        hint = f"Use one of {', '.join(known)}." if len(known) <= _MOST_LISTED else "Type help."
    raise InputError(f"there is no {what} '{word}'. {hint}")
