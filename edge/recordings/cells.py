"""The numbers and times in a manifest, as people and spreadsheets write them."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone

from edge.errors import InputError

_GROUPED = re.compile(r"-?[1-9]\d?\d?([.,])\d\d\d")
_GROUPED_WITH_DECIMALS = re.compile(r"-?[1-9]\d?\d?([.,])\d\d\d(?:\1\d\d\d)*(?!\1)[.,]\d+")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.](\d{4})")


class Cells:
    """One cell may be ambiguous where the others in its file are not."""

    def __init__(self, rows: Sequence[Mapping[str, str]]) -> None:
        numbers = (row.get(name, "") for row in rows for name in ("speed_hz", "load"))
        self._decimal_commas = any(re.fullmatch(r"-?\d+,\d+", text) for text in numbers)
        dates = [date for row in rows if (date := _YEAR_LAST.match(row.get("time", "")))]
        self._day_first = any(int(date[1]) > 12 for date in dates)
        self._month_first = any(int(date[3]) > 12 for date in dates)

    def speed_hz(self, text: str) -> float:
        speed_hz = self._number(text.casefold().removesuffix("hz"))
        if speed_hz is None or speed_hz < 0:
            raise InputError(f"`speed_hz` is {text!r}. Give the shaft's turns per second as a plain number.")
        return speed_hz

    def load(self, text: str) -> float | str:
        number = self._number(text)
        return text.casefold() if number is None else number

    def time_s(self, text: str) -> float:
        """Since 1970. A time without a zone counts as UTC."""
        try:
            time = datetime.fromisoformat(self._iso(text.upper()))
        except ValueError as error:
            raise InputError(f"`time` is {text!r}. Write it as 2024-12-31T23:59:00.") from error
        return time.replace(tzinfo=time.tzinfo or timezone.utc).timestamp()

    def _number(self, text: str) -> float | None:
        text = re.sub(r"(?<=\d)\s(?=\d\d\d\b)", "", text.strip()).replace("\u2212", "-")
        if (grouped := _GROUPED.fullmatch(text)) and (grouped[1] == "," or self._decimal_commas):
            raise InputError(f"{text!r} may have decimals or thousands. Write it as in 1500 or 1.5.")
        if grouped := _GROUPED_WITH_DECIMALS.fullmatch(text):
            text = text.replace(grouped[1], "")
        try:
            number = float(text.replace(",", "."))
        except ValueError:
            return None
        return number if math.isfinite(number) else None

    def _iso(self, text: str) -> str:
        if date := _YEAR_FIRST.match(text):
            year, month, day = date.groups()
        elif date := _YEAR_LAST.match(text):
            day, mark, month, year = date.groups()
            if mark != "." and self._day_first == self._month_first:
                raise ValueError("either number could be the month")
            if mark != "." and self._month_first:
                day, month = month, day
        else:
            return text
        return f"{year}-{month:0>2}-{day:0>2}{_iso_clock(text[date.end() :])}"


def _iso_clock(text: str) -> str:
    if not (clock := re.fullmatch(r"[T ]+(\d\d?)(:.*?) ?([AP]M)?", text)):
        return text
    hour = int(clock[1]) % 12 + 12 * (clock[3] == "PM") if clock[3] else int(clock[1])
    # Python 3.10 takes neither a Z, nor other than three or six decimals.
    rest = re.sub(r"[.,](\d+)", lambda decimals: f".{decimals[1][:6]:0<6}", clock[2])
    return f"T{hour:02}{rest.replace('Z', '+00:00')}"
