"""A `gearwatch monitor` process with its status lines, for tests and measurements."""

import json
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from edge.machine import FILE_NAME, Machine, write_machine

COMMAND = Path(sys.executable).with_name("gearwatch")

Line = dict[str, Any]


def write_settings(folder: Path, machine: Machine, **tables: Any) -> Path:
    """monitor.toml with these keys and tables, and a gross limit on each channel unless they give limits."""
    folder.mkdir(parents=True, exist_ok=True)
    write_machine(folder / FILE_NAME, machine)
    limits = {name: {"gross_rms_g": 10} for name in machine.channel_names}
    path = folder / "monitor.toml"
    path.write_bytes(msgspec.toml.encode({"limits": limits} | tables))
    return path


class Running:
    def __init__(self, config: Path, *options: str, env: Mapping[str, str] | None = None) -> None:
        self.started_s = time.monotonic()
        self.seen: list[Line] = []
        """The lines that `until` has passed. Each has the key `arrived_s`, from the monotonic clock."""
        self._lines = queue.Queue[Line | None]()
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [COMMAND, "monitor", "--config", config, "--json", *options],
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=env,
        )
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self) -> "Running":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self._errors.close()

    @property
    def errors(self) -> str:
        self._errors.seek(0)
        return self._errors.read()

    def until(self, test: Callable[[Line], object] = bool, timeout_s: float = 90, **fields: object) -> Line:
        """The next line that passes `test` and has these fields."""
        deadline_s = time.monotonic() + timeout_s
        while line := self._next(deadline_s):
            if test(line) and all(line[name] == value for name, value in fields.items()):
                return line
        raise TimeoutError(f"no status with {fields}; the last was {self.seen[-1:]}\n{self.errors}")

    def catch_up(self) -> None:
        while self._next(0):
            pass

    def finish(self) -> list[Line]:
        """Every line, once the process has ended."""
        while self._next(time.monotonic() + 90):
            pass
        self.process.wait(30)
        return self.seen

    def pids(self) -> list[int]:
        tasks = Path(f"/proc/{self.process.pid}/task").iterdir()
        return [
            self.process.pid,
            *(int(pid) for task in tasks for pid in (task / "children").read_text().split()),
        ]

    def _next(self, deadline_s: float) -> Line | None:
        try:
            line = self._lines.get(timeout=max(deadline_s - time.monotonic(), 0))
        except queue.Empty:
            return None
        if line is None:
            self._lines.put(None)
        else:
            self.seen.append(line)
        return line

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    self._lines.put(json.loads(line) | {"arrived_s": time.monotonic()})
        self._lines.put(None)


def memory_mb(pids: list[int], kind: str = "Rss") -> float:
    """`Rss` counts a page that two processes share twice, and `Pss` once."""
    rows = (row.split() for pid in pids for row in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    return sum(int(row[1]) for row in rows if row[0] == f"{kind}:") * 1024 / 1e6


def cpu_s(pids: list[int]) -> float:
    """Time on a core so far, of the threads that are alive."""
    tasks = (task for pid in pids for task in Path(f"/proc/{pid}/task").iterdir())
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9
