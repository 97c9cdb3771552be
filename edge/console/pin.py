"""The site PIN: its stored hash, and the gate that slows down guessing."""

import hashlib
import hmac
import math
import re
import secrets
import threading
import time
from collections.abc import Callable
from pathlib import Path

from edge.errors import InputError

SHORTEST, LONGEST = 6, 32
FREE_ATTEMPTS = 2
LONGEST_WAIT_S = 900

_ITERATIONS = 200_000
_STORED = re.compile(r"gearwatch-pin-1 pbkdf2-sha256 ([1-9]\d{0,6}) ([0-9a-f]{32}) ([0-9a-f]{64})")


def hash_pin(pin: str) -> str:
    if not re.fullmatch(rf"[!-~]{{{SHORTEST},{LONGEST}}}", pin):
        raise InputError(f"a PIN is {SHORTEST} to {LONGEST} digits, ASCII letters or signs, with no space.")
    salt = secrets.token_hex(16)
    return f"gearwatch-pin-1 pbkdf2-sha256 {_ITERATIONS} {salt} {_derive(pin, salt, _ITERATIONS)}\n"


def read_hash(path: Path) -> tuple[int, str, str]:
    try:
        stored = _STORED.fullmatch(path.read_text("ascii", errors="replace").strip())
    except OSError as error:
        raise InputError(
            f"no PIN is set ({path.name}: {error.strerror}), so nothing can be changed. "
            "Create one with `gearwatch pin`."
        ) from error
    if not stored:
        raise InputError(
            f"{path.name} is damaged or from a newer gearwatch. Create it again with `gearwatch pin`."
        )
    return int(stored[1]), stored[2], stored[3]


def _derive(pin: str, salt: str, iterations: int) -> str:
    return hashlib.pbkdf2_hmac("sha256", pin.encode(), bytes.fromhex(salt), iterations).hex()


class Gate:
    """One for all sessions, so that a second connection buys no more guesses."""

    def __init__(self, path: Path, clock: Callable[[], float] = time.monotonic) -> None:
        self._path, self._clock = path, clock
        self._lock = threading.Lock()
        self._failures = 0
        self._closed_until_s = -math.inf

    def check_open(self) -> None:
        read_hash(self._path)
        if (wait_s := self._closed_until_s - self._clock()) > 0:
            raise InputError(f"too many wrong PINs. Try again in {math.ceil(wait_s)} s.")

    def admits(self, pin: str) -> bool:
        with self._lock:
            self.check_open()
            iterations, salt, expected = read_hash(self._path)
            if hmac.compare_digest(_derive(pin, salt, iterations), expected):
                self._failures = 0
                return True
            self._failures += 1
            if self._failures > FREE_ATTEMPTS:
                wait_s = 5 * 2 ** min(self._failures - FREE_ATTEMPTS - 1, 10)
                self._closed_until_s = self._clock() + min(wait_s, LONGEST_WAIT_S)
            return False
