"""Evidence from absolute limits, which need neither a model nor a baseline."""

from collections.abc import Iterator, Mapping

from edge.config import ChannelLimits, Limit
from edge.diagnosis.evidence import CLEAR_INDEX, WARNING_INDEX, Evidence
from edge.diagnosis.motion import Motion
from edge.diagnosis.observation import Observation
from edge.features.levels import OverallLevels
from edge.features.sensor_checks import Problem

GROSS_SHARE_OF_RANGE = 0.2
"""Random vibration at this RMS just begins to clip, and above it the sensor would soon be blind."""

_HYSTERESIS = 0.1


def limit_evidence(
    seen: Observation, levels: OverallLevels | None, limits: Mapping[str, ChannelLimits]
) -> Iterator[Evidence]:
    if seen.motion in (Motion.STOPPED, Motion.SEEMS_STOPPED):
        return
    for row, (name, channel) in enumerate(seen.channels.items()):
        clipped = Problem.CLIPPED in channel.check.problems
        if clipped or (channel.usable and seen.motion is Motion.STEADY):
            yield _clipping(name, clipped)
        if channel.usable:
            yield from _gross(name, channel.check.rms_g, limits[name])
        if channel.usable and levels and seen.motion is Motion.STEADY:
            acceleration, velocity = float(levels.acceleration_m_s2[row]), float(levels.velocity_mm_s[row])
            yield from _overall(name, acceleration, velocity, limits[name])


def _gross(channel: str, rms_g: float, limits: ChannelLimits) -> Iterator[Evidence]:
    if limit_g := limits.gross_rms_g:
        gross = rms_g >= limit_g
        reason = f"{channel}: vibration is {rms_g:.3g} g RMS, over its gross limit of {limit_g:.3g} g"
        # This limit has no warning level, so below it the index stays in the clear range.
        index = rms_g / limit_g * (1 if gross else CLEAR_INDEX)
        yield Evidence(f"limit/{channel}/gross", index, reason, gross=gross)


def _overall(
    channel: str, acceleration_m_s2: float, velocity_mm_s: float, limits: ChannelLimits
) -> Iterator[Evidence]:
    for name, value, unit, limit in (
        ("acceleration", acceleration_m_s2, "m/s2", limits.acceleration_rms_m_s2),
        ("velocity", velocity_mm_s, "mm/s", limits.velocity_rms_mm_s),
    ):
        if limit:
            reason = f"{channel}: {name} is {value:.3g} {unit} RMS (warning {limit[0]:g}, alarm {limit[1]:g})"
            yield Evidence(f"limit/{channel}/{name}", _index(value, limit), reason)


def _clipping(channel: str, clipped: bool) -> Evidence:
    reason = f"{channel}: the signal keeps clipping, so vibration is beyond the sensor's range"
    return Evidence(f"sensor/{channel}/clipping", WARNING_INDEX * clipped, reason)


def _index(value: float, limit: Limit) -> float:
    """Straight lines through zero and the levels that clear, warn and alarm."""
    warning, alarm = limit
    clear = warning * (1 - _HYSTERESIS)
    if value < clear:
        return CLEAR_INDEX * value / clear
    if value < warning:
        return CLEAR_INDEX + (WARNING_INDEX - CLEAR_INDEX) * (value - clear) / (warning - clear)
    return WARNING_INDEX + (1 - WARNING_INDEX) * (value - warning) / (alarm - warning)
