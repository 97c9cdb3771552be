"""Each health index day by day, to say for how long it has been rising."""

import msgspec

from edge.diagnosis.baseline.spread import DAY_S

_DAYS_KEPT = 60
_RAISED_INDEX = 0.2
_RISE = 0.05


class Day(msgspec.Struct, array_like=True):
    number: int
    index_sum: float = 0.0
    count: int = 0

    @property
    def index(self) -> float:
        return self.index_sum / self.count


def note_index(days: list[Day], index: float, elapsed_s: float) -> bool:
    """Returns whether a new day began."""
    number = int(elapsed_s // DAY_S)
    if began := not days or days[-1].number < number:
        # Only an unbroken run of raised days is ever spoken of, and its first day dates it.
        if days and days[-1].index < _RAISED_INDEX:
            days.clear()
        del days[1 : 2 - _DAYS_KEPT]
        days.append(Day(number))
    days[-1].index_sum += index
    days[-1].count += 1
    return began


def course(days: list[Day]) -> str:
    """Such as ", rising for 6 days". Empty for what began today or yesterday."""
    span = days[-1].number - days[0].number
    if span < 2:
        return ""
    return f", {'rising' if days[-1].index >= days[0].index + _RISE else 'raised'} for {span} days"
