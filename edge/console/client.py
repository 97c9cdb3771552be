"""This process's keyboard and screen, joined to a console's socket."""

import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

PROMPT = "gearwatch> "
SOCKET_NAME = "console.sock"
REFUSED = b"\x15"
"""NAK, which no text can hold. It tells a script that its command was not carried out."""


def relay(connection: socket.socket, command: str | None = None) -> bool:
    """With `command`, run that one and return whether it was refused. Otherwise until `exit` or Ctrl-D."""
    prompt = PROMPT.encode()
    lines = ["script" + " paged" * sys.stdout.isatty(), command] if command else [""]
    connection.sendall("".join(f"{line}\r" for line in lines).encode())
    with _raw_keyboard():
        threading.Thread(target=_send_keys, args=(connection, bool(command)), daemon=True).start()
        if not command:
            while data := connection.recv(4096):
                _show(data)
            _show(b"\r\n")
            return False
        with connection.makefile("rb") as echo:
            for _ in lines:
                echo.readline()
            held = ended = b""
            refused = False
            while not ended and (data := echo.read1()):
                # The prompt is the end, and no part of the answer.
                held, ended, _rest = (held + data).partition(prompt)
                refused, held = refused or REFUSED in held, held.replace(REFUSED, b"")
                kept = next((n for n in range(len(prompt), 0, -1) if held.endswith(prompt[:n])), 0)
                _show(held[: len(held) - kept])
                held = held[len(held) - kept :]
            return refused


def _show(data: bytes) -> None:
    sys.stdout.buffer.write(data if sys.stdout.isatty() else data.replace(b"\r", b""))
    sys.stdout.buffer.flush()


def _send_keys(connection: socket.socket, one_command: bool) -> None:
    with suppress(OSError):
        while data := os.read(0, 64):
            connection.sendall(data)
        # With no more input, a question that is still open can only be cancelled.
        connection.sendall(b"\x03" if one_command else b"\x03\x04")


@contextmanager
def _raw_keyboard() -> Iterator[None]:
    if sys.platform == "win32" or not os.isatty(0):
        yield
        return
    import termios
    import tty

    before = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, before)
