"""Health indices: a measure's distance from its baseline, on a scale where 0.5 warns and 1 alarms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.arrays import Float64
from edge.diagnosis.baseline.measures import SPECTRUM, Measure, Remark
from edge.diagnosis.baseline.spread import DAY_S, Spread
from edge.diagnosis.evidence import WARNING_INDEX

_FRESH_S = 6 * 3600.0
_SHAPE_DB_PER_SPEED = 200.0
"""Tones move into other bands with the speed: 2 dB for each percent outside the speeds that were learned."""
_SAME_SPEED = 0.0025
_OTHER_SPEED_DB = 5.0
_SHAPE_ALARM_DB = 6.0
_BAND_LIMIT = 4.0
_GUARD_FLOORS = 2.0


@dataclass(frozen=True, eq=False)
class Health:
    index: float
    measure: Measure
    worst: int
    healthy_db: Float64

    def remark(self) -> Remark:
        return self.measure.explain(self.worst, self.healthy_db)


def health(measure: Measure, spread: Spread, speed_hz: float | None, elapsed_s: float) -> Health:
    kind = measure.part.kind
    age_s = max(elapsed_s, spread.latest_s) - spread.began_s
    aged = min(max((age_s - _FRESH_S) / (DAY_S - _FRESH_S), 0.0), 1.0)
    if kind is SPECTRUM:
        return _shape_health(measure, spread, speed_hz, aged)
    floors_db = np.multiply(kind.drift_db, aged) + kind.floors_db
    rises = (measure.values_db - spread.mean_db) / np.maximum(spread.margin_db(kind.usual_db), floors_db)
    worst = int(rises.argmax())
    return Health(WARNING_INDEX * max(float(rises[worst]), 0.0), measure, worst, spread.mean_db)


def guarded_health(measure: Measure, references_db: Sequence[Float64]) -> Health | None:
    """Judged against other days or operating points, whose spread says nothing of this one.

    So only ratios within the signal count, against the highest reference, at twice their floor, and only
    where they name a fault.
    """
    kind = measure.part.kind
    if kind.self_scaled is None or not references_db:
        return None
    healthy_db = np.max(references_db, axis=0)
    rises = ((measure.values_db - healthy_db) / kind.floors_db)[kind.self_scaled] / _GUARD_FLOORS
    worst = int(rises.argmax())
    found = Health(WARNING_INDEX * max(float(rises[worst]), 0.0), measure, worst, healthy_db)
    return found if found.index < WARNING_INDEX / 2 or found.remark().fault else None


def _shape_health(measure: Measure, spread: Spread, speed_hz: float | None, aged: float) -> Health:
    floor_db = SPECTRUM.floors_db[0] + aged * SPECTRUM.drift_db[0]
    if speed_hz:
        outside = max(spread.lowest_hz - speed_hz, speed_hz - spread.highest_hz) / speed_hz - _SAME_SPEED
        floor_db += min(_SHAPE_DB_PER_SPEED * max(outside, 0.0), _OTHER_SPEED_DB)
    margins_db2 = floor_db**2 + spread.margin_db(SPECTRUM.usual_db, together=True) ** 2
    changes_db2 = (measure.values_db - spread.mean_db) ** 2
    shares = changes_db2 / margins_db2
    # One tone that comes or goes, such as a pump's, must not decide for the whole spectrum.
    distance = float(np.minimum(shares, _BAND_LIMIT**2).sum() / len(shares)) ** 0.5
    index = WARNING_INDEX * distance
    if distance > 1:
        # A changed shape names no part and may be harmless, so it alarms only when it is also large.
        change_db = float(changes_db2.mean()) ** 0.5
        index = min(index, max(change_db / _SHAPE_ALARM_DB, WARNING_INDEX + 0.1 * (1 - 1 / distance)))
    return Health(index, measure, int(shares.argmax()), spread.mean_db)
