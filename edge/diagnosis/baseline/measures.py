"""Readings as the values in dB that a baseline learns, with each one's floor and its words.

A stored baseline holds these values. Whoever changes what one of them means must change its kind's `name`,
so that old and new values are never compared.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from edge.arrays import Float64
from edge.features.bearings import LineSearch
from edge.features.envelope import BANDS, Envelopes, band_words, bands_hz
from edge.features.gears import GearedShaft, GearIndicators, geared_shafts
from edge.features.indicators import Broadband, Readings
from edge.features.line_sources import Defect, defects
from edge.machine import Bearing, Machine


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    floors_db: tuple[float, ...]
    """The least rise of each value that warns, however steady it was while learning. Twice as much alarms."""
    usual_db: float
    """The scatter from capture to capture that is assumed until enough readings say otherwise."""
    self_scaled: slice | None = None
    """The values that are ratios within one signal, and so depend little on speed and load."""
    drift_db: tuple[float, ...] = (0.0,)
    """Joins the floors as the baseline ages. A healthy turbine moves by 2 dB from one day to another."""


_LEVEL_DRIFT_DB = 6.0
"""Three times the usual 2 dB, for the worst day in a thousand."""

SPECTRUM = Kind("spectrum", (1.0,), 0.35, drift_db=(2.0,))
# Load alone can double a level. The last value is the whole level turned over, for a sensor that came off.
LEVEL = Kind("level", (8.0,) * (BANDS + 2) + (20.0,), 0.5, drift_db=(_LEVEL_DRIFT_DB,))
IMPACTS = Kind("impacts", (8.0,) * BANDS + (10.0,) * BANDS, 1.5)
# FM4 from 3 to 5, and M6A from 15 to 60. The others follow the mesh tone or the level, and so the load.
GEARS = Kind(
    "gears",
    (4.4, 12.0, 4 * 8.0, 10.0, 10.0, 2 * 10.0),
    1.0,
    slice(0, 2),
    (0, 0, 4 * _LEVEL_DRIFT_DB, 0, 0, 2 * _LEVEL_DRIFT_DB),
)
BEARING = Kind("bearing", (6.0,), 1.2, slice(None))

NOISE_LINE_DB = 5.0
"""The best of a search through mere noise. Weaker values count as this, since they say nothing."""
_NOISE_PEAK_DB = 11.0
_LOST_MESH_DB = 15.0
"""Past this sideband ratio the mesh tone is hardly above its sidebands, and dividing by it gives noise."""
_SPECTRUM_SHARE = 0.9
_LEAST_G2 = 1e-14


@dataclass(frozen=True)
class Part:
    kind: Kind
    name: str
    geometry: str = ""
    """All of machine.toml that the values depend on."""


@dataclass(frozen=True)
class Remark:
    words: str
    fault: str = ""


@dataclass(frozen=True, eq=False)
class Measure:
    row: int
    part: Part
    values_db: Float64
    explain: Callable[[int, Float64], Remark]
    """Says how the value with this number differs from the healthy values given."""
    captures: int = 1


SPECTRUM_PART = Part(SPECTRUM, "spectrum")
LEVEL_PART = Part(LEVEL, "overall level")
IMPACTS_PART = Part(IMPACTS, "impacts")


def parts(machine: Machine) -> list[Part]:
    ratios = machine.shaft_ratios()
    return [
        SPECTRUM_PART,
        LEVEL_PART,
        IMPACTS_PART,
        *map(_gear_part, geared_shafts(machine)),
        *(_bearing_part(bearing, ratios[bearing.shaft]) for bearing in machine.bearings),
    ]


@lru_cache(maxsize=256)
def _gear_part(shaft: GearedShaft) -> Part:
    return Part(GEARS, shaft.part, _numbers(shaft.ratio, *shaft.teeth, 0, *shaft.foreign_orders))


@lru_cache(maxsize=256)
def _bearing_part(bearing: Bearing, ratio: float) -> Part:
    geometry = " ".join(f"{defect.fault} {_numbers(defect.order * ratio)}" for defect in defects(bearing))
    return Part(BEARING, bearing.name, geometry)


def _numbers(*values: float) -> str:
    return " ".join(f"{value:.5g}" for value in values)


def measures(readings: Readings) -> list[Measure]:
    if readings.broadband is None:
        return []
    found = [m for m in _broadband(readings.broadband, readings.wiring.rate_hz) if readings.usable[m.row]]
    for shaft in readings.shafts:
        rows = [row for row, usable in enumerate(shaft.usable) if usable]
        if gears := shaft.gears:
            values_db = _gear_values_db(gears)
            part = _gear_part(gears.shaft)
            found += (
                Measure(row, part, values_db[row], partial(_gear_words, gears, row), shaft.captures)
                for row in rows
            )
        for bearing in shaft.bearings:
            assert shaft.lines
            strengths_db = np.hstack([shaft.lines.strengths_db(defect) for defect in defects(bearing)])
            values_db = np.maximum(strengths_db, NOISE_LINE_DB)
            part = _bearing_part(bearing, shaft.ratio)
            for row in rows:
                words = partial(_line_words, shaft.lines, defects(bearing), row, values_db[row])
                found.append(Measure(row, part, values_db[row], words, shaft.captures))
    return found


def _decibels(amplitudes: Float64) -> Float64:
    return 20 * np.log10(np.maximum(amplitudes, 1e-60))


def _times(rise_db: float) -> str:
    return f"{10 ** (rise_db / 20):.1f} times its baseline"


def _broadband(broadband: Broadband, rate_hz: float) -> Iterator[Measure]:
    power_g2 = broadband.power_g2.astype(np.float64) + _LEAST_G2
    points = power_g2.shape[1] - 1
    shape_db = 10 * np.log10(power_g2[:, 1 : round(_SPECTRUM_SHARE * points)])
    trends = _trends(shape_db.shape[1])
    shape_db -= shape_db @ trends @ trends.T
    levels = broadband.levels
    rms = np.column_stack(
        (np.sqrt(power_g2 @ _band_sums(points, rate_hz)), levels.acceleration_m_s2, levels.velocity_mm_s)
    )
    levels_db = np.column_stack((_decibels(rms + math.sqrt(_LEAST_G2)), -10 * np.log10(power_g2.sum(axis=1))))
    peaks_db = np.maximum(_decibels(broadband.envelopes.prominence().max(axis=-1) + 1.0e-9), _NOISE_PEAK_DB)
    impacts_db = np.hstack((_decibels(np.maximum(broadband.envelopes.kurtosis, 3.0)), peaks_db))
    for row, (shape, level, impacts) in enumerate(zip(shape_db, levels_db, impacts_db, strict=True)):
        yield Measure(row, SPECTRUM_PART, shape, partial(_shape_words, rate_hz / 2 / points, shape))
        yield Measure(row, LEVEL_PART, level, partial(_level_words, rate_hz, level))
        words = partial(_impact_words, rate_hz, broadband.envelopes, row, impacts)
        yield Measure(row, IMPACTS_PART, impacts, words)


@lru_cache(maxsize=8)
def _trends(size: int) -> Float64:
    """Gain and tilt, which follow load and temperature: an orthonormal basis of them."""
    bands = np.arange(1.0, size + 1)
    return np.linalg.qr(np.column_stack((np.ones(size), bands, np.log(bands))))[0].astype(np.float64)


@lru_cache(maxsize=8)
def _band_sums(points: int, rate_hz: float) -> Float64:
    centres_hz = np.arange(points + 1) * rate_hz / 2 / points
    return np.column_stack(
        [(0.999 * low <= centres_hz) & (centres_hz < 0.999 * high) for low, high in bands_hz(rate_hz)]
    ).astype(np.float64)


def _shape_words(band_hz: float, values_db: Float64, number: int, healthy_db: Float64) -> Remark:
    change_db = values_db - healthy_db
    return Remark(
        f"its shape is {np.sqrt(np.mean(change_db**2)):.1f} dB RMS from the baseline, "
        f"most ({change_db[number]:+.0f} dB) near {(number + 1) * band_hz / 1000:.2g} kHz"
    )


def _level_words(rate_hz: float, values_db: Float64, number: int, healthy_db: Float64) -> Remark:
    rise_db, rms = values_db[number] - healthy_db[number], 10 ** (values_db[number] / 20)
    if number < BANDS:
        return Remark(f"{rms:.3g} g RMS at {band_words(rate_hz, number)}, {_times(rise_db)}")
    if number < BANDS + 2:
        what = f"acceleration {rms:.3g} m/s2" if number == BANDS else f"velocity {rms:.3g} mm/s"
        return Remark(f"{what} RMS, {_times(rise_db)}")
    return Remark(f"only 1/{10 ** (rise_db / 20):.0f} of its baseline; check the sensor's mounting")


def _impact_words(
    rate_hz: float, envelopes: Envelopes, row: int, values_db: Float64, number: int, healthy_db: Float64
) -> Remark:
    band, times = number % BANDS, _times(values_db[number] - healthy_db[number])
    if number < BANDS:
        return Remark(f"kurtosis {envelopes.kurtosis[row, band]:.1f} at {band_words(rate_hz, band)}, {times}")
    line_hz = (envelopes.prominence()[row, band].argmax() + 1) / envelopes.transform.period_s
    return Remark(f"envelope line at {line_hz:.0f} Hz in the band {band_words(rate_hz, band)}, {times}")


def _gear_values_db(gears: GearIndicators) -> Float64:
    """NA4* is `residual_m4` over a healthy constant, so in dB both rise alike."""
    columns = (gears.fm4, gears.m6a, gears.residual_m4, gears.fm0, gears.sideband_ratio, gears.residual_m2)
    values_db = _decibels(np.column_stack(columns))
    values_db[:, :2] = np.maximum(values_db[:, :2], _decibels(np.array([3.0, 15.0])))
    values_db[:, 4] = np.minimum(values_db[:, 4], _LOST_MESH_DB)
    return values_db


def _gear_words(gears: GearIndicators, row: int, number: int, healthy_db: Float64) -> Remark:
    healthy = 10 ** (healthy_db / 20)
    na4_star = gears.na4_star(healthy[5:])[row]
    name, value, usual = (
        ("FM4", gears.fm4[row], healthy[0]),
        ("M6A", gears.m6a[row], healthy[1]),
        ("NA4*", na4_star, healthy[2] / healthy[5] ** 2),
        ("FM0", gears.fm0[row], healthy[3]),
        ("sideband ratio", gears.sideband_ratio[row], healthy[4]),
        ("residual power in g2", gears.residual_m2[row], healthy[5]),
    )[number]
    words = f"{name} {value:.3g} against a baseline of {usual:.3g}"
    # Only a peak at one angle of the shaft points at a tooth. Wear and misalignment raise the others too.
    peaked = number < 2 or gears.fm4[row] >= healthy[0] * 10 ** (GEARS.floors_db[0] / 20)
    if peaked and gears.impact(row).repeats:
        return Remark(f"an impact once a turn, {words}", "tooth")
    return Remark(words if gears.is_in_step(row) else f"{words}; it may come from another part")


def _line_words(
    search: LineSearch, known: list[Defect], row: int, values_db: Float64, number: int, healthy_db: Float64
) -> Remark:
    defect, band = known[number // BANDS], number % BANDS
    words = f"envelope line {_times(values_db[number] - healthy_db[number])}"
    lines = search.lines(defect, row, band, 10 ** (values_db[number] / 20) / 2)
    line = min(
        lines, key=lambda line: abs(20 * math.log10(line.prominence) - values_db[number]), default=None
    )
    if line is None or not line.has_own_fundamental:
        return Remark(f"{words} near a harmonic of the {defect.fault.replace('-', ' ')} line")
    if line.rival:
        return Remark(f"{words}; ambiguous, either {defect.fault.replace('-', ' ')} or {line.rival}")
    return Remark(words, defect.fault)
