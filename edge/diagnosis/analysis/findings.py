"""Faults that show in a recording by itself, with no baseline to compare with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from edge.capture import Wiring
from edge.features.bearings import Line, LineSearch
from edge.features.envelope import BANDS, band_words
from edge.features.gears import GearIndicators
from edge.features.line_sources import CLEAR_PROMINENCE, SLIP, Defect, defects
from edge.features.shafts import ShaftReading

LEAST_PROMINENCE = 4.0
"""Of three harmonics together. Noise never gets there; the weak lines of sound bearings come close."""
LEAST_CAGE_PROMINENCE = 6.0
"""Even a sound cage modulates the noise as it carries unequal elements through the load."""
LEAST_DEPTH = 0.1
"""A long recording makes any faint line prominent, so a defect must also modulate the envelope this much."""
LEAST_DEPTH_IN_STEP = 0.15
"""Within a slip of a shaft harmonic, where a motor's field, a belt or a creeping ring makes faint lines."""
LEAST_FM4 = 6.0
LEAST_CONTRAST = 12.0
"""Sound gears have high spots too. A tooth must stand this far above the others, or raise FM4 to the next."""
CERTAIN_FM4 = 18.0

_LEAST_IMPACT_SHARE = 0.25
_LEAK = 1.5


@dataclass(frozen=True)
class Finding:
    part: str
    fault: str
    channel: str
    strength: float
    """1 at the threshold."""
    reason: str
    rival: str = ""
    """What else it may be. With a rival it is ambiguous, and no finding."""


def shaft_findings(shaft: ShaftReading, wiring: Wiring) -> Iterator[Finding]:
    """At most one for each part and fault: that of the clearest channel and band."""
    rows = [row for row, usable in enumerate(shaft.usable) if usable]
    if shaft.gears:
        yield from _clearest([_tooth(shaft.gears, row, wiring) for row in rows])
    for bearing in shaft.bearings:
        assert shaft.lines
        for defect in defects(bearing):
            yield from _clearest(list(_lines(shaft.lines, bearing.name, defect, rows, wiring)))


def without_leaks(
    findings: Sequence[Finding], shafts: Sequence[ShaftReading], wiring: Wiring
) -> list[Finding]:
    """A strong impact shows faintly in the averages of the other shafts too."""
    gears = {shaft.gears.shaft.part: shaft.gears for shaft in shafts if shaft.gears}
    teeth = [finding for finding in findings if finding.fault == "tooth" and not finding.rival]

    def checked(finding: Finding) -> Finding:
        row = wiring.channels.index(finding.channel)
        for other in teeth if finding in teeth else ():
            if gears[other.part].impact(row).rms_g > _LEAK * gears[finding.part].impact(row).rms_g:
                return replace(finding, rival=f"a trace of the stronger impact of the {other.part}")
        return finding

    return list(map(checked, findings))


def _clearest(found: Sequence[Finding | None]) -> list[Finding]:
    return sorted(filter(None, found), key=lambda finding: (bool(finding.rival), -finding.strength))[:1]


def _tooth(gears: GearIndicators, row: int, wiring: Wiring) -> Finding | None:
    fm4, impact = float(gears.fm4[row]), gears.impact(row)
    if (
        fm4 < LEAST_FM4
        or not impact.repeats
        or impact.rms_g < _LEAST_IMPACT_SHARE * gears.average_g[row].std()
    ):
        return None
    strength = max(impact.contrast / LEAST_CONTRAST, fm4 / CERTAIN_FM4)
    reason = (
        f"an impact once a turn, {impact.contrast:.1f} times the rest of the turn; "
        f"FM4 {fm4:.1f} and M6A {gears.m6a[row]:.0f}, where noise gives 3 and 15"
    )
    rival = "" if strength >= 1 else "a high spot that the gear has always had"
    return Finding(gears.shaft.part, "tooth", wiring.channels[row], strength, reason, rival)


def _lines(
    search: LineSearch, part: str, defect: Defect, rows: list[int], wiring: Wiring
) -> Iterator[Finding]:
    least = LEAST_CAGE_PROMINENCE if defect.fault == "cage" else LEAST_PROMINENCE
    # Without a tachometer, any order of a gearbox may be in step with one of its shafts.
    crowded = bool(wiring.machine.meshes) and not search.measured
    for row in rows:
        for band in range(BANDS):
            for line in search.lines(defect, row, band, least):
                if _is_impact_train(line):
                    reason = (
                        f"envelope line at {line.order * search.speed_hz:.1f} Hz (order {line.order:.3g}, "
                        f"expected {defect.order:.3g}), with its harmonics {line.prominence:.1f} times the "
                        f"floor, {line.depths[0]:.0%} deep in the band {band_words(wiring.rate_hz, band)}"
                    )
                    strength = line.prominence / least
                    yield Finding(
                        part, defect.fault, wiring.channels[row], strength, reason, _rival(line, crowded)
                    )


def _rival(line: Line, crowded: bool) -> str:
    in_step = crowded or abs(line.order - round(line.order)) <= SLIP * line.order
    if not line.rival and in_step and line.depths[0] < LEAST_DEPTH_IN_STEP:
        return "a faint line of something that turns almost in step with a shaft"
    return line.rival


def _is_impact_train(line: Line) -> bool:
    """A lone line is a smooth modulation, such as a beat between two tones."""
    return (
        line.has_own_fundamental
        and line.depths[0] >= LEAST_DEPTH
        and line.prominences[1] >= CLEAR_PROMINENCE
        and line.depths[1] >= LEAST_DEPTH / 2.5
    )
