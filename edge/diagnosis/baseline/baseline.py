"""The healthy state of a gearbox, learned per operating point, and each capture judged against it."""

import math
from dataclasses import dataclass

from edge.capture import Wiring
from edge.diagnosis.analysis.findings import LEAST_PROMINENCE
from edge.diagnosis.baseline.adaptation import adapt
from edge.diagnosis.baseline.bins import LOAD_REACH, Bin, tidy
from edge.diagnosis.baseline.health import Health, guarded_health, health
from edge.diagnosis.baseline.history import course, note_index
from edge.diagnosis.baseline.learned import Learned, Track, decode, encode
from edge.diagnosis.baseline.measures import BEARING, LEVEL_PART, SPECTRUM_PART, Measure, Part, measures
from edge.diagnosis.baseline.spread import DAY_S, Spread
from edge.diagnosis.evidence import CLEAR_INDEX, WARNING_INDEX, Evidence, OperatingPoint
from edge.features.indicators import Readings

MOST_BINS = 96


@dataclass(frozen=True)
class Policy:
    """What a bin must have seen before it freezes."""

    running_s: float
    readings: int
    span_s: float = 0.0
    """From its first reading to its last."""
    days: int = 1
    """On which it was visited."""

    def share(self, spread: Spread) -> float:
        if spread.frozen:
            return 1.0
        return min(
            1.0,
            spread.running_s / self.running_s,
            spread.readings.count / self.readings,
            (spread.latest_s - spread.began_s) / self.span_s if self.span_s else 1.0,
            spread.days_seen / self.days,
        )


LIVE = Policy(running_s=3600.0, readings=30, span_s=7 * DAY_S, days=4)
BENCH = Policy(running_s=60.0, readings=10)
UNTIL_FROZEN = Policy(running_s=math.inf, readings=1)
"""For recordings that a person vouches for: everything is learned, until `Baseline.freeze`."""


@dataclass(frozen=True)
class BaselineResult:
    evidence: tuple[Evidence, ...] = ()
    covered: bool = False
    """A frozen bin judged the capture. Without one, evidence can warn but cannot say that all is well."""
    learning: bool = False
    """A usable channel has no frozen bin here, and is to get one."""
    events: tuple[str, ...] = ()
    unjudged: tuple[str, ...] = ()
    """The usable channels that have no frozen bin here."""


@dataclass(frozen=True)
class BinProgress:
    bin: Bin
    share: float
    """Of the channel that is furthest behind, from 0 to 1."""
    frozen: bool
    running_s: float
    span_s: float
    waiting: tuple[str, ...]
    """Each `channel/part` that is not frozen here."""


class Baseline:
    def __init__(self, wiring: Wiring | None, policy: Policy = LIVE) -> None:
        self.policy = policy
        self.revision = 0
        """Goes up whenever there is something new to store."""
        self._learned = Learned()
        self._wiring: Wiring | None = None
        self._tracks: dict[tuple[int, Part], Track] = {}
        if wiring:
            self.adapt(wiring)

    @classmethod
    def from_bytes(cls, data: bytes, policy: Policy = LIVE) -> "Baseline":
        """Call `adapt` next."""
        baseline = cls(None, policy)
        baseline._learned = decode(data)
        return baseline

    def to_bytes(self) -> bytes:
        return encode(self._learned)

    @property
    def closed(self) -> bool:
        """`freeze` was called, so nothing more is learned."""
        return self._learned.closed

    @property
    def save_every_s(self) -> float:
        """Stored no oftener than this, a baseline of any size writes under 12 MB a day."""
        return max(3600.0, DAY_S * self._learned.size_bytes / 12e6)

    def adapt(self, wiring: Wiring) -> list[str]:
        """Use what was learned with these sensors and this geometry. Returns notes to log."""
        self._wiring = wiring
        self._tracks, notes = adapt(self._learned, wiring)
        self.revision += bool(notes)
        return notes

    def judge(
        self, readings: Readings, point: OperatingPoint, running_s: float, elapsed_s: float, may_learn: bool
    ) -> BaselineResult:
        events = [] if readings.wiring == self._wiring else self.adapt(readings.wiring)
        point = tidy(point)
        distances = {bin_: bin_.distance(point) for bin_ in self._learned.bins}
        near = sorted((bin_ for bin_ in distances if distances[bin_] <= 1), key=distances.__getitem__)
        found, channels = measures(readings), readings.wiring.channels
        evidence, covered, unjudged = [], False, []
        for measure in found:
            track = self._tracks[measure.row, measure.part]
            spreads = [track.spreads[bin_] for bin_ in near if bin_ in track.spreads]
            frozen = next((spread for spread in spreads if spread.frozen), None)
            if measure.part is SPECTRUM_PART:
                covered |= frozen is not None
                unjudged += [] if frozen else [channels[measure.row]]
            judged = health(measure, frozen, point.speed_hz, elapsed_s) if frozen else None
            guarded = self._guarded(measure, track, frozen, point)
            if worst := max(filter(None, (judged, guarded)), key=lambda h: h.index, default=None):
                evidence.append(self._evidence(worst, track, channels[measure.row], elapsed_s))
        if found and may_learn and not self.closed and all(item.index < WARNING_INDEX for item in evidence):
            events += self._learn(
                found, near[0] if near else self._new_bin(point), point, running_s, elapsed_s
            )
        learning = bool(unjudged) and not self.closed
        return BaselineResult(tuple(evidence), covered, learning, tuple(events), tuple(unjudged))

    def freeze(self) -> list[str]:
        """Make what has been learned the whole baseline. Returns notes to log."""
        for track in self._learned.tracks.values():
            for spread in track.spreads.values():
                spread.freeze()
        self._learned.closed = True
        self.revision += 1
        return [f"baseline frozen at {item.bin}" for item in self.progress() if item.frozen]

    def progress(self) -> list[BinProgress]:
        """Slowest bin first."""
        assert self._wiring, "call adapt first"
        channels = self._wiring.channels
        listed = []
        for bin_ in sorted(self._learned.bins, key=lambda bin_: bin_.speed_hz or 0.0):
            spreads = {key: track.spreads.get(bin_) for key, track in self._tracks.items()}
            if begun := [spread for (_, part), spread in spreads.items() if spread and part is SPECTRUM_PART]:
                last = min(begun, key=self.policy.share)
                waiting = tuple(
                    f"{channels[row]}/{part.name}"
                    for (row, part), spread in spreads.items()
                    if not (spread and spread.frozen)
                )
                span_s = last.latest_s - last.began_s
                listed.append(
                    BinProgress(bin_, self.policy.share(last), last.frozen, last.running_s, span_s, waiting)
                )
        return listed

    def least_rms_g(self) -> dict[str, float]:
        """Each channel's typical RMS, without its offset, in the quietest frozen bin."""
        assert self._wiring, "call adapt first"
        least = {}
        for row, channel in enumerate(self._wiring.channels):
            spreads = self._tracks[row, LEVEL_PART].spreads.values()
            if quietness_db := [float(spread.mean_db[-1]) for spread in spreads if spread.frozen]:
                least[channel] = 10 ** (-max(quietness_db) / 20)
        return least

    def _guarded(
        self, measure: Measure, track: Track, frozen: Spread | None, point: OperatingPoint
    ) -> Health | None:
        """Keeps damage that starts before a bin is frozen from becoming normal."""
        if measure.part.kind.self_scaled is None:
            return None
        unattended = self.policy.span_s > 0 and not self.closed
        if frozen:
            return guarded_health(measure, [frozen.first_day]) if unattended else None
        neighbours = [spread for bin_, spread in track.spreads.items() if bin_.is_neighbour(point)]
        references_db = [spread.mean_db for spread in neighbours if spread.frozen]
        if unattended and not references_db:
            references_db = [spread.first_day for spread in neighbours if spread.days.count]
        return guarded_health(measure, references_db)

    def _evidence(self, found: Health, track: Track, channel: str, elapsed_s: float) -> Evidence:
        self.revision += note_index(track.days, found.index, elapsed_s)
        part = found.measure.part.name
        key = f"baseline/{channel}/{part}"
        if found.index < CLEAR_INDEX:
            return Evidence(key, found.index, captures=found.measure.captures)
        remark = found.remark()
        subject = f"{part}, {remark.fault.replace('-', ' ')}" if remark.fault else part
        reason = f"{subject}: {remark.words}{course(track.days)} (channel {channel})"
        return Evidence(key, found.index, reason, remark.fault, captures=found.measure.captures)

    def _learn(
        self,
        found: list[Measure],
        bin_: Bin | None,
        point: OperatingPoint,
        running_s: float,
        elapsed_s: float,
    ) -> list[str]:
        if bin_ is None:
            return []
        assert self._wiring
        frozen, notes = [], []
        for measure in found:
            spreads = self._tracks[measure.row, measure.part].spreads
            if bin_ not in spreads:
                spreads[bin_] = Spread.empty(len(measure.values_db), elapsed_s)
            if not (spread := spreads[bin_]).frozen:
                spread.learn(measure.values_db, point.speed_hz, running_s * measure.captures, elapsed_s)
                self.revision += 1
                if self.policy.share(spread) >= 1:
                    spread.freeze()
                    frozen.append(f"{self._wiring.channels[measure.row]}/{measure.part.name}")
                    notes += _doubts(frozen[-1], measure.part, spread)
        return [f"baseline frozen at {bin_}: {', '.join(frozen)}", *notes] if frozen else []

    def _new_bin(self, point: OperatingPoint) -> Bin | None:
        learned = self._learned
        if len(learned.bins) >= MOST_BINS and not self._drop_a_bin():
            return None
        reach = 0.0
        if isinstance(point.load, float):
            learned.highest_load = max(learned.highest_load, abs(point.load))
            reach = LOAD_REACH * learned.highest_load
        learned.bins.append(Bin(point.speed_hz, point.load, reach))
        return learned.bins[-1]

    def _drop_a_bin(self) -> bool:
        """The one that has run least, unless all are frozen."""
        running_s = dict.fromkeys(self._learned.bins, 0.0)
        for track in self._learned.tracks.values():
            for bin_, spread in track.spreads.items():
                running_s[bin_] = max(running_s[bin_], math.inf if spread.frozen else spread.running_s)
        least = min(running_s, key=running_s.__getitem__)
        if running_s[least] == math.inf:
            return False
        self._learned.bins.remove(least)
        for track in self._learned.tracks.values():
            track.spreads.pop(least, None)
        return True


def _doubts(name: str, part: Part, spread: Spread) -> list[str]:
    """A bearing that was damaged from the first day can only be learned as it is."""
    prominence = 10 ** (float(spread.mean_db.max()) / 20)
    if part.kind is not BEARING or prominence < 2 * LEAST_PROMINENCE:
        return []
    return [f"{name} was learned with a line {prominence:.0f} times the floor; check it with `analyze`"]
