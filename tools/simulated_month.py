"""Healthy weeks on the simulator and then a slow fault, through the monitor with its default settings.

python tools/simulated_month.py [FIRST_SEED LAST_SEED]
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edge.arrays import Float64
from edge.capture import Capture
from edge.config import Judging
from edge.diagnosis.baseline.baseline import LIVE
from edge.diagnosis.baseline.judge import BaselineJudge
from edge.diagnosis.baseline.spread import DAY_S
from edge.diagnosis.memory import Memory
from edge.monitor import Monitor
from edge.status import Condition, Moment, Status
from training.simulator.rig import Rig

FAULTS = ("inner-race", "crack", "outer-race", "pitting")
DRIFT_DB = 2.0
TRANSIENT_SHARE = 0.04
TRANSIENT_S = 10
CAPTURES_PER_VISIT = 2


@dataclass(frozen=True)
class Story:
    """The monitor is told the speed by a tachometer, and nothing of the load."""

    seed: int
    fault: str = "inner-race"
    healthy_days: int = 30
    growing_days: int = 20
    visits_per_day: int = 12
    speeds_hz: tuple[float, float] = (27.0, 31.0)

    def severity(self, day: float) -> float:
        return max(0.0, (day - self.healthy_days) / self.growing_days)


def visits(story: Story) -> Iterator[tuple[float, list[Capture]]]:
    """The day, and a few seconds of running. A transient ends within them, as a live monitor would see."""
    chance = np.random.default_rng(story.seed)
    rig = Rig(seed=story.seed, mounting=1 + story.seed)
    for day in range(story.healthy_days + story.growing_days):
        wind = chance.uniform(0.3, 1.1)
        rig.gain = 10 ** (chance.normal(0, DRIFT_DB) / 20)
        colour_db = chance.normal(0, DRIFT_DB, 8)
        for visit in range(story.visits_per_day):
            now = day + visit / story.visits_per_day
            rig.load = float(np.clip(chance.normal(wind, 0.2), 0.1, 1.3))
            rig.speed_hz = chance.uniform(*story.speeds_hz)
            rig.severity = story.severity(now)
            rig.state = story.fault if rig.severity else "healthy"
            rig.capture(0.2)
            knocked = TRANSIENT_S * (chance.random() < TRANSIENT_SHARE)
            captures = [rig.capture() for _ in range(knocked + CAPTURES_PER_VISIT)]
            for capture in captures:
                _colour(capture, colour_db)
            for capture in captures[:knocked]:
                _knock(capture, chance)
            yield now, captures


def _colour(capture: Capture, colour_db: Float64) -> None:
    """Temperature and oil change each part of the spectrum in its own way."""
    lines = np.fft.rfft(capture.samples_g)
    gains_db = np.interp(np.linspace(0, len(colour_db) - 1, lines.shape[1]), range(len(colour_db)), colour_db)
    capture.samples_g[:] = np.fft.irfft(lines * 10 ** (gains_db / 20), capture.frames)


def _knock(capture: Capture, chance: np.random.Generator) -> None:
    """A brake or a yaw drive: bursts of ten times the usual level."""
    decay = np.exp(-np.arange(capture.frames // 10) / (0.02 * capture.rate_hz))
    rms_g = capture.samples_g.std(axis=1, keepdims=True)
    for start in chance.integers(capture.frames - len(decay), size=3):
        capture.samples_g[:, start : start + len(decay)] += (
            10 * rms_g * decay * chance.normal(size=len(decay))
        )


def statuses(story: Story) -> Iterator[tuple[float, Status]]:
    monitor = Monitor(Judging(), Memory(), None, BaselineJudge(LIVE))
    gap_s = DAY_S / story.visits_per_day - CAPTURES_PER_VISIT
    for day, captures in visits(story):
        for number, capture in enumerate(captures):
            monitor.process(capture, Moment(day * DAY_S + number), gap_s=0 if number else gap_s)
        yield day, monitor.status


def main() -> None:
    first, last = map(int, sys.argv[1:] or (0, 11))
    for seed in range(first, last + 1):
        story = Story(seed, FAULTS[seed % len(FAULTS)])
        first_days: dict[Condition, float] = {}
        for day, status in statuses(story):
            if status.condition not in first_days and status.findings:
                print(f"  {status.condition.name} on day {day:.1f}: {status.reasons[0]}")
            first_days.setdefault(status.condition, day)
            if status.condition is Condition.ALARM:
                break
        raised = first_days.get(Condition.WARNING, first_days.get(Condition.ALARM, np.inf))
        outcome = (
            f"caught at severity {story.severity(raised):.2f}" if story.severity(raised) else "FALSE ALARM"
        )
        print(f"seed {seed}, {story.fault}: OK from day {first_days[Condition.OK]:.1f}, {outcome}")


if __name__ == "__main__":
    main()
