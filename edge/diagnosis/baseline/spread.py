"""The healthy mean and spread of some values in dB, and how far a healthy value may stray."""

import math
from dataclasses import dataclass, field

import numpy as np

from edge.arrays import Float64

DAY_S = 86_400.0

CAPTURE_SIGMAS = 3.09
"""A healthy value passes this once in 1,000 captures. A warning takes three or more such captures."""
_PRIOR_WEIGHT = 4
"""A handful of readings tells little of their spread, so the usual spread counts as this many more."""
_SETTLED_COUNT = 30
_OUTLIER_DB = 12.0


def day_sigmas(days: int) -> float:
    """Student's t for one false day in 1,000, by the Cornish-Fisher series.

    What changes from day to day lasts too long for persistence to remove it, and has been seen only `days`
    times however many captures there were.
    """
    z, freedom = CAPTURE_SIGMAS, days - 1 + _PRIOR_WEIGHT
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    return t * math.sqrt(1 + 1 / days)


@dataclass(eq=False)
class Moments:
    """Welford's running mean and sum of squared deviations."""

    count: int
    mean: Float64
    squares: Float64

    @classmethod
    def empty(cls, size: int) -> "Moments":
        return cls(0, np.zeros(size), np.zeros(size))

    def add(self, values: Float64) -> Float64:
        """Returns what was added to `squares`."""
        self.count += 1
        deviation = values - self.mean
        self.mean += deviation / self.count
        squares = deviation * (values - self.mean)
        self.squares += squares
        return squares


@dataclass(eq=False)
class Spread:
    """One part of one channel, at one operating point."""

    readings: Moments
    days: Moments
    """Of the means of the days that have ended."""
    today: Moments
    first_day: Float64
    """The mean of the first day, once it has ended."""
    began_s: float
    latest_s: float
    running_s: float = 0.0
    lowest_hz: float = math.inf
    highest_hz: float = 0.0
    fourth_powers: float = 0.0
    """The sum of each reading's RMS deviation to the fourth. It tells how far the values move together."""
    frozen: bool = False
    _margin_db: Float64 | None = field(default=None, repr=False)

    @classmethod
    def empty(cls, size: int, elapsed_s: float) -> "Spread":
        moments = (Moments.empty(size) for _ in range(3))
        return cls(next(moments), next(moments), next(moments), np.zeros(size), elapsed_s, elapsed_s)

    @property
    def mean_db(self) -> Float64:
        return self.readings.mean

    @property
    def days_seen(self) -> int:
        return self.days.count + bool(self.today.count)

    def learn(self, values_db: Float64, speed_hz: float | None, running_s: float, elapsed_s: float) -> None:
        if (elapsed_s - self.began_s) // DAY_S > (self.latest_s - self.began_s) // DAY_S:
            self._end_day()
        readings = self.readings
        if readings.count >= _SETTLED_COUNT:
            # A few knocks must not widen the spread for good. A lasting change still gets through.
            reach_db = _OUTLIER_DB + CAPTURE_SIGMAS * np.sqrt(readings.squares / readings.count)
            values_db = np.minimum(values_db, readings.mean + reach_db)
        self.fourth_powers += (float(readings.add(values_db).sum()) / len(values_db)) ** 2
        self.today.add(values_db)
        self.latest_s = max(self.latest_s, elapsed_s)
        self.running_s += running_s
        if speed_hz is not None:
            self.lowest_hz, self.highest_hz = min(self.lowest_hz, speed_hz), max(self.highest_hz, speed_hz)

    def freeze(self) -> None:
        self._end_day()
        self.frozen = True

    def margin_db(self, usual_db: float, *, together: bool = False) -> Float64:
        """How far each value of a frozen spread may stray: alone, or `together` with the others as an RMS."""
        if self._margin_db is None:
            count, days = self.readings.count, self.days.count
            variance = (self.readings.squares + _PRIOR_WEIGHT * usual_db**2) / (count - 1 + _PRIOR_WEIGHT)
            sigmas = self._joint_sigmas() if together else CAPTURE_SIGMAS
            squared = sigmas**2 * (1 + 1 / count) * variance
            if days > 1:
                squared += (day_sigmas(days) ** 2 - sigmas**2) * self.days.squares / (days - 1)
            self._margin_db = np.sqrt(squared)
        return self._margin_db

    def _joint_sigmas(self) -> float:
        """An RMS of many independent values hardly varies; of values that move as one, as much as each.

        The scatter of the learned distances gives the degrees of freedom (Satterthwaite), and those give the
        quantile of chi-squared (Wilson and Hilferty).
        """
        count = max(self.readings.count - 1, 1)
        mean_square = float(self.readings.squares.mean()) / count
        relative_variance = self.fourth_powers / count / mean_square**2 - 1 if mean_square > 1e-9 else 0.0
        ninth = min(max(relative_variance, 0.04), 2.0) / 9
        return float(min((1 - ninth + CAPTURE_SIGMAS * math.sqrt(ninth)) ** 1.5, CAPTURE_SIGMAS))

    def _end_day(self) -> None:
        if self.today.count:
            if not self.days.count:
                self.first_day = self.today.mean
            self.days.add(self.today.mean)
            self.today = Moments.empty(len(self.mean_db))
