"""A minute of statuses as one row of the trend."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import msgspec

from edge.status import ChannelStatus, Condition, Instrument, Status

ROW_S = 60.0


class ChannelTrend(msgspec.Struct, frozen=True):
    rms_g: float
    peak_g: float
    acceleration_rms_m_s2: float | None
    velocity_rms_mm_s: float | None
    features: tuple[float, ...]


class TrendRow(msgspec.Struct, frozen=True):
    """States are the worst of the minute and `peak_g` the highest. All else is a mean."""

    instrument: Instrument
    condition: Condition
    captures: int
    verdict: str | None
    speed_hz: float | None
    load: float | str | None
    channels: dict[str, ChannelTrend]
    health: dict[str, float]

    @property
    def interest(self) -> float:
        """Thinning keeps a running gearbox before a stopped one, and a bad one before a good."""
        if self.health:
            return 2 + max(self.health.values())
        return float(bool(self.channels) and self.condition is not Condition.STOPPED)


def summarise(statuses: Sequence[Status]) -> TrendRow:
    measured = [status for status in statuses if status.channels]
    # Standstill would pull down the means of a minute in which the gearbox ran.
    measured = [status for status in measured if status.covered] or measured
    channels: dict[str, list[ChannelStatus]] = defaultdict(list)
    health: dict[str, list[float]] = defaultdict(list)
    for status in measured:
        for channel in status.channels:
            channels[channel.name].append(channel)
        for key, index in status.health.items():
            health[key].append(index)
    verdicts = [status.verdict for status in measured if status.verdict]
    return TrendRow(
        instrument=max((status.instrument for status in statuses), key=lambda each: each.rank),
        condition=max((status.condition for status in statuses), key=list(Condition).index),
        captures=len(measured),
        verdict=max(verdicts, key=verdicts.count, default=None),
        speed_hz=_mean([status.speed_hz for status in measured]),
        load=measured[-1].load if measured else None,
        channels={name: _channel_trend(each) for name, each in channels.items()},
        health={key: round(fmean(indices), 3) for key, indices in health.items()},
    )


def _channel_trend(captures: Sequence[ChannelStatus]) -> ChannelTrend:
    features = zip(*(each.features for each in captures if each.features), strict=True)
    return ChannelTrend(
        _short(fmean(each.rms_g for each in captures)),
        _short(max(each.peak_g for each in captures)),
        _mean([each.acceleration_rms_m_s2 for each in captures]),
        _mean([each.velocity_rms_mm_s for each in captures]),
        tuple(_short(fmean(values)) for values in features),
    )


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return _short(fmean(known)) if known else None


def _short(value: float) -> float:
    return float(f"{value:.5g}")
