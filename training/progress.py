"""How far a long job has come."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """A share of a job. `listener` gets the current stage and the whole job's share done, 0 to 1."""

    listener: Callable[[str, float], None] = lambda _stage, _done: None
    stage: str = ""
    start: float = 0.0
    end: float = 1.0

    def __call__(self, done: float) -> None:
        self.listener(self.stage, self._within(done))

    def part(self, stage: str, start: float, end: float) -> "Progress":
        name = ", ".join(filter(None, (self.stage, stage)))
        return Progress(self.listener, name, self._within(start), self._within(end))

    def _within(self, done: float) -> float:
        return self.start + done * (self.end - self.start)


SILENT = Progress()
