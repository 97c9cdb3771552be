"""The order in which a plan is run, and how long that takes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, product

from edge.errors import InputError
from training.bench.plan import Ramp, Settings, Specimen

MOST_TAKES = 100_000
_TRIM_S = 5.0


@dataclass(frozen=True)
class Fitting:
    """One specimen, assembled once."""

    specimen: Specimen
    mounting: int

    def __str__(self) -> str:
        label = f" ({self.specimen.label})" if self.specimen.specimen else ""
        return f"{self.specimen.name}{label}, mounting {self.mounting}"


@dataclass(frozen=True)
class Take:
    """One recording. A steady point is a ramp that ends where it starts."""

    fitting: Fitting
    ramp: Ramp
    run: int

    @property
    def steady(self) -> bool:
        return self.ramp.steady

    @property
    def speeds(self) -> str:
        return _span(self.ramp.speed_hz)

    @property
    def loads(self) -> str:
        return _span(self.ramp.load_nm)

    def at(self, share: float) -> tuple[float, float]:
        """The speed and load when this share of the take has passed."""
        (speed_hz, last_hz), (load_nm, last_nm) = self.ramp.speed_hz, self.ramp.load_nm
        share = min(max(share, 0.0), 1.0)
        return speed_hz + share * (last_hz - speed_hz), load_nm + share * (last_nm - load_nm)

    def __str__(self) -> str:
        return f"{self.speeds} Hz, {self.loads} N m, run {self.run}"


def _span(ends: tuple[float, float]) -> str:
    return "-".join(f"{end:g}" for end in dict.fromkeys(ends))


def recording_takes(settings: Settings) -> list[Take]:
    ramps = [*_points(settings), *settings.ramps]
    return _takes(settings, ramps, range(1, settings.mountings + 1), settings.repeats)


def acceptance_takes(settings: Settings) -> list[Take]:
    """Its mountings count on from the recorded ones, as each is an assembly that training has not seen."""
    if not (settings.acceptance and settings.speeds_hz):
        raise InputError("--accept needs `speeds_hz`, `loads_nm` and `[acceptance]`. Add them to the plan.")
    mountings = range(settings.mountings + 1, settings.mountings + 1 + settings.acceptance.mountings)
    return _takes(settings, _points(settings), mountings, settings.acceptance.repeats)


def _points(settings: Settings) -> list[Ramp]:
    points = product(settings.speeds_hz, sorted(settings.loads_nm))
    return [Ramp((speed, speed), (load, load), settings.seconds) for speed, load in points]


def _takes(settings: Settings, ramps: Sequence[Ramp], mountings: range, repeats: int) -> list[Take]:
    """Every specimen comes once before any comes again, so that no state has a time of day to itself."""
    if (count := len(mountings) * len(settings.states) * repeats * len(ramps)) > MOST_TAKES:
        raise InputError(f"it has {count:,} points, and {MOST_TAKES:,} is the most. Split it up.")
    rows = product(mountings, settings.specimens, range(1, repeats + 1), ramps)
    return [Take(Fitting(specimen, mounting), ramp, run) for mounting, specimen, run, ramp in rows]


def by_fitting(takes: Iterable[Take]) -> Iterator[tuple[Fitting, list[Take]]]:
    return ((fitting, list(group)) for fitting, group in groupby(takes, lambda take: take.fitting))


def running_s(settings: Settings, takes: Iterable[Take], watch_s: float | None = None) -> list[float]:
    """An estimate for each take, with the way there. `watch_s` stands in for the length of a recording."""
    times_s = []
    for _, group in by_fitting(takes):
        speed_hz = current_a = 0.0
        for take in group:
            first_a, last_a = map(settings.brake.current_a, take.ramp.load_nm)
            way_a = first_a - current_a if first_a >= current_a else first_a + current_a
            way_s = abs(take.ramp.speed_hz[0] - speed_hz) / settings.drive.ramp_hz_per_s
            way_s += way_a / settings.brake.ramp_a_per_s + _TRIM_S + settings.steady.seconds
            times_s.append(way_s + (watch_s or take.ramp.seconds))
            speed_hz, current_a = take.ramp.speed_hz[1], last_a
    return times_s


def duration_text(seconds: float) -> str:
    minutes = round(seconds / 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02} min"
    return f"{minutes} min" if seconds >= 90 else f"{seconds:.0f} s"
