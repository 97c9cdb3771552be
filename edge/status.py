"""What the monitor knows at one moment. Every output is a view of this."""

from enum import Enum

import msgspec

from edge.diagnosis.alarm import Finding
from edge.diagnosis.memory import LastRun


class Instrument(str, Enum):
    """Whether the box can measure, from best to worst. The names follow NAMUR NE 107."""

    NORMAL = "NORMAL"
    MAINTENANCE = "MAINTENANCE"
    OFF_SPEC = "OFF_SPEC"
    CHECK = "CHECK"
    FAILURE = "FAILURE"

    @property
    def rank(self) -> int:
        return list(Instrument).index(self)


class Condition(str, Enum):
    """How the gearbox is."""

    UNKNOWN = "UNKNOWN"
    STOPPED = "STOPPED"
    LEARNING = "LEARNING"
    OK = "OK"
    WARNING = "WARNING"
    ALARM = "ALARM"


class Concern(msgspec.Struct, frozen=True):
    """A reason why `instrument` is not NORMAL."""

    instrument: Instrument
    text: str


class Event(msgspec.Struct, frozen=True):
    kind: str
    text: str


class Moment(msgspec.Struct, frozen=True):
    elapsed_s: float
    """Time under watch since the state was new. It never goes back, whatever the clock does."""
    time_s: float | None = None
    """Since 1970, or None where the clock is not set."""


class ChannelStatus(msgspec.Struct, frozen=True):
    name: str
    rms_g: float
    peak_g: float
    problems: tuple[str, ...] = ()
    acceleration_rms_m_s2: float | None = None
    velocity_rms_mm_s: float | None = None
    features: tuple[float, ...] = ()
    """The eight features, as the mean over the capture's windows."""


class Status(msgspec.Struct, frozen=True, kw_only=True):
    instrument: Instrument
    condition: Condition
    verdict: str | None = None
    """The network's label or `unknown`; None where it gave none."""
    confidence: float | None = None
    advisory: bool = False
    """The model is from another machine, and its verdict drives no flag."""
    reasons: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    acknowledged: bool = False
    covered: bool = False
    unknown_lasting: bool = False
    """Nothing has been judged for so long that the monitor no longer stands for the gearbox."""
    simulated: bool = False
    speed_hz: float | None = None
    load: float | str | None = None
    channels: tuple[ChannelStatus, ...] = ()
    health: dict[str, float] = {}
    """The health index of each thing judged on this capture. 1 means alarm."""
    findings: tuple[Finding, ...] = ()
    concerns: tuple[Concern, ...] = ()
    forced: dict[str, bool] = {}
    """Outputs that a wiring check holds on or off."""
    last_run: LastRun | None = None
    verdict_age_s: float | None = None
    """Since a model or baseline last judged a capture."""
    captures: int = 0
    first_index: int | None = None
    gaps: int = 0
    lost_frames: int = 0
    elapsed_s: float = 0.0
    time_s: float | None = None
