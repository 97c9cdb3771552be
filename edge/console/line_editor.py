"""Bytes from any terminal program into lines, whatever noise comes with them.

A prompt library would cost the monitor a quarter of its memory, and none is made for a cable's noise.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

LONGEST_LINE = 68

_TOKEN = re.compile(
    rb"(?P<text>[ -~\t]+)|(?P<enter>\r[\n\0]?|\n)|\x1b(?:\[[0-9;]{0,8}|O)(?P<key>[@-~])"
    rb"|(?P<unfinished>\x1b(?:\[[0-9;]{0,8}|O)?\Z)|(?P<noise>[\x80-\xff\0]+)|(?P<control>.)",
    re.DOTALL,
)


class Key(Enum):
    INTERRUPT = "Ctrl-C"
    END = "Ctrl-D"
    TOO_LONG = "a line past the limit"


@dataclass(frozen=True)
class Echo:
    data: bytes


class LineEditor:
    def __init__(self) -> None:
        self.secret = False
        """Show stars, and keep the line out of the history."""
        self._line = b""
        self._cursor = 0
        self._too_long = False
        self._unfinished = b""
        self._after_return = False
        self._history = deque[bytes](maxlen=20)
        self._recalled = 0

    def feed(self, data: bytes) -> Iterator[Echo | Key | str]:
        """What to echo, and each finished line. `secret` may be changed between two of them."""
        if self._after_return and data[:1] in (b"\n", b"\0"):
            data = data[1:]
        data, self._unfinished, self._after_return = self._unfinished + data, b"", data.endswith(b"\r")
        for token in _TOKEN.finditer(data):
            if token["text"]:
                yield self._insert(token["text"].replace(b"\t", b" "))
            elif token["enter"]:
                yield Echo(b"\r\n")
                yield self._finish()
            elif token["unfinished"]:
                self._unfinished = token[0]
            elif token["key"]:
                yield self._press(token[0])
            elif token[0] in (b"\b", b"\x7f"):
                yield self._backspace()
            elif token[0] == b"\x03":
                self.clear()
                yield Key.INTERRUPT
            elif token[0] == b"\x04" and not self._line:
                yield Key.END
            elif token[0] not in b"\x11\x13\x1b":
                # Ctrl-U, or the noise of a plug going in: what came before it is no command.
                self._too_long = False
                yield self._show(b"", 0)

    def clear(self) -> None:
        self._line, self._cursor, self._too_long, self._recalled = b"", 0, False, 0

    def _insert(self, text: bytes) -> Echo:
        room = LONGEST_LINE - len(self._line)
        self._too_long |= len(text) > room
        text = text[:room]
        return self._show(
            self._line[: self._cursor] + text + self._line[self._cursor :], self._cursor + len(text)
        )

    def _backspace(self) -> Echo:
        cursor = max(self._cursor - 1, 0)
        return self._show(self._line[:cursor] + self._line[self._cursor :], cursor)

    def _press(self, sequence: bytes) -> Echo:
        key = sequence[2:]
        if key in (b"A", b"B") and not self.secret:
            self._recalled = min(max(self._recalled + (1 if key == b"A" else -1), 0), len(self._history))
            line = self._history[-self._recalled] if self._recalled else b""
            return self._show(line, len(line))
        if key == b"3~":
            return self._show(self._line[: self._cursor] + self._line[self._cursor + 1 :], self._cursor)
        end = len(self._line)
        places = {b"C": self._cursor + 1, b"D": self._cursor - 1, b"H": 0, b"1~": 0, b"F": end, b"4~": end}
        return self._show(self._line, min(max(places.get(key, self._cursor), 0), end))

    def _show(self, line: bytes, cursor: int) -> Echo:
        """Redraw from the first change, with nothing but backspaces, which every terminal has."""
        old = self._line
        same = next(
            (n for n, pair in enumerate(zip(old, line, strict=False)) if pair[0] != pair[1]), len(old)
        )
        same = min(same, len(line), self._cursor, cursor)
        shown = (b"*" * len(line) if self.secret else line).ljust(len(old))
        echo = b"\b" * (self._cursor - same) + shown[same:] + b"\b" * (len(shown) - cursor)
        self._line, self._cursor = line, cursor
        return Echo(echo)

    def _finish(self) -> str | Key:
        line, too_long = self._line.strip(), self._too_long
        self.clear()
        if too_long:
            return Key.TOO_LONG
        # A PIN typed at the wrong prompt must not be there for the next person to recall.
        if line[:1].isalpha() and not self.secret and (not self._history or self._history[-1] != line):
            self._history.append(line)
        return line.decode()
