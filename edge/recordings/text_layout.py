"""Where the numbers are in a text file: its delimiter, decimal mark, headings and first row."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

from edge.column import Column, measure
from edge.errors import InputError
from edge.recordings.raw import refuse_width
from edge.recordings.titles import stated_rates_hz, titled

_NUMBER = re.compile(r"[-+\u2212]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.I)
_CLOCK = re.compile(r"(?:[\d./-]{6,10}[T ]+)?(\d\d?):(\d\d):(\d\d(?:[.,]\d*)?) ?(?:Z|[-+][\d:]+|[AP]M)?")
_LOST = re.compile(r"#(?:N/A|NV|[A-Z/0]+[!?])|(?i:n/a)|NA$")
"""What a spreadsheet or a person writes in place of a number."""
_THOUSANDS = re.compile(r"-?[1-9]\d?\d?,\d\d\d")
_FORMATTED = re.compile(r"[-+(]?\d+(?:[.,'\s]\d\d\d)*(?:[.,]\d+)?[-)]?")
"""With thousands separators, or an accountant's minus."""
_HEADING = re.compile(r'"[^"]*"|[^\s(\[]+(?: ?[(\[][^)\]]*[)\]])?|[(\[][^)\]]*[)\]]')
_HEADING_ROWS = 4


class Kind(Enum):
    EMPTY = 0
    TEXT = 1
    NUMBER = 2
    CLOCK = 3


@dataclass(frozen=True)
class Layout:
    delimiter: str | None
    """None for runs of blanks."""
    decimal_comma: bool
    first_row: int
    kinds: tuple[Kind, ...]
    columns: tuple[Column, ...]
    """Those of numbers or times."""
    width: int
    """Cells in a row, with those that are empty."""
    notes: tuple[str, ...]


def cells_of(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return [cell.strip('"') for cell in line.split()]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "%", "//")) and not _LOST.match(line.lstrip())


def kind_of(cell: str) -> Kind:
    if _NUMBER.fullmatch(cell):
        return Kind.NUMBER
    return Kind.CLOCK if _CLOCK.fullmatch(cell) else Kind.TEXT if cell else Kind.EMPTY


def clock_s(cell: str) -> float:
    """The time of day."""
    if not (found := _CLOCK.fullmatch(cell.strip())):
        raise ValueError(f"{cell!r} is no time of day")
    return 3600 * int(found[1]) + 60 * int(found[2]) + float(found[3].replace(",", "."))


def find_layout(lines: Sequence[str]) -> Layout:
    """From the first lines of a file. The commonest kind of row that holds a number is a row of samples."""
    delimiter = _delimiter(lines)
    refuse_width(len(cells_of(lines[len(lines) // 2], delimiter)) if lines else 0)
    rows = [[] if is_comment(line) else cells_of(line, delimiter) for line in lines]
    shapes = [_shape(row) for row in rows]
    _refuse_dressed_numbers(rows[len(rows) // 2 :])
    counts = Counter(shape for shape in shapes if Kind.NUMBER in shape)
    if not counts:
        raise InputError("it holds no rows of numbers. Save it as CSV UTF-8, with a row for each sample.")
    kinds = max(counts, key=lambda shape: (counts[shape], shape.count(Kind.NUMBER)))
    first = next(number for number, row in enumerate(rows) if _starts_samples(row, kinds))
    if _is_numbering(rows[first : first + 2]):
        first += 1
    samples = [row for row, shape in zip(rows[first:], shapes[first:], strict=True) if shape == kinds]
    places = [n for n, kind in enumerate(kinds) if kind in (Kind.NUMBER, Kind.CLOCK)]
    numbers = [row[n] for row in samples for n in places if kinds[n] is Kind.NUMBER]
    columns, notes = _headings(lines[:first], delimiter, kinds, places)
    width = min(map(len, samples), default=len(kinds))
    return Layout(delimiter, _has_decimal_comma(numbers, delimiter), first, kinds, columns, width, notes)


def _refuse_dressed_numbers(rows: Sequence[Sequence[str]]) -> None:
    """Such a column would pass for text, and be left out. One value throughout is a setting."""
    for column in zip(*filter(any, rows), strict=False):
        if len(set(column)) <= 2:
            continue
        numbers = [_NUMBER.match(cell) for cell in column]
        if all(each and measure(each.string[each.end() :])[0] for each in numbers):
            raise InputError(
                f"its cells have units in them, as in {column[0]!r}. Move those into the headings."
            )
        if all(map(_FORMATTED.fullmatch, column)) and (odd := [c for c in column if kind_of(c) is Kind.TEXT]):
            raise InputError(
                f"it has numbers such as {odd[0]!r}. Save them with no thousands separator, and with "
                "any minus in front."
            )


def _shape(row: Sequence[str]) -> tuple[Kind, ...]:
    kinds = list(map(kind_of, row))
    while kinds and kinds[-1] is Kind.EMPTY:
        kinds.pop()
    return tuple(kinds)


def _starts_samples(row: Sequence[str], kinds: Sequence[Kind]) -> bool:
    """A first row with an empty or spoilt cell counts too, so that it is not passed over as a heading."""
    pairs = list(zip(_shape(row), kinds, strict=False))
    if len(row) == len(kinds) and (pairs[:1] == [(Kind.NUMBER, Kind.NUMBER)] or _LOST.match(row[0])):
        return True
    fitting = all(have in (want, Kind.EMPTY) or want is Kind.EMPTY for have, want in pairs)
    return fitting and (Kind.NUMBER, Kind.NUMBER) in pairs


def _is_numbering(rows: Sequence[Sequence[str]]) -> bool:
    """pandas heads unnamed columns with 0, 1, 2."""
    cells = [cell for cell in rows[0] if cell]
    counted = cells == list(map(str, range(len(cells)))) and len(rows[0]) > 1
    return counted and not all(cell.lstrip("-").isdigit() for cell in rows[-1])


def _delimiter(lines: Sequence[str]) -> str | None:
    body = [line.strip(" \n") for line in lines if re.search(r"\d", line)]
    body = [line for line in body if not is_comment(line)]
    body = body[len(body) // 2 :]
    bare = [re.sub(r'"[^"]*"', "0.0", line) for line in body]
    for mark in ";\t|,":
        if 2 * sum(mark in line.strip() for line in bare) > len(bare):
            return mark if mark != "," or _comma_parts_columns(bare, lines) else None
    return None


def _comma_parts_columns(body: Sequence[str], lines: Sequence[str]) -> bool:
    """`12,5` is two whole numbers, or one number with a decimal comma."""
    with_comma = [line for line in body if "," in line]
    number = r"[-+]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?"
    fitting = [line for line in with_comma if re.fullmatch(rf"{number}(?:\s+{number})*", line)]
    if 2 * len(fitting) <= len(with_comma) or any(re.search(r"\d,-\d", line) for line in with_comma):
        return True
    if any(re.search(r",0\d|-0,|\d\s+[-+]?\d", line) for line in fitting):
        return False
    headings = [line.strip() for line in lines[: len(lines) - len(body)] if re.search("[a-df-zA-DF-Z]", line)]
    if headings and not re.search("[:=]", headings[-1]):
        return "," in headings[-1]
    raise InputError(
        f"the comma in {fitting[0]!r} may part two columns or mark decimals. Put a row of names on top."
    )


def _has_decimal_comma(numbers: Sequence[str], delimiter: str | None) -> bool:
    with_comma = [number for number in numbers if "," in number]
    if with_comma and delimiter != ";" and all(map(_THOUSANDS.fullmatch, with_comma)):
        raise InputError(
            f"the comma in {with_comma[0]!r} may mark decimals or thousands. Save it with decimal points "
            "and no thousands separator."
        )
    return bool(with_comma) or (delimiter == ";" and not any("." in number for number in numbers))


def _headings(
    lines: Sequence[str], delimiter: str | None, kinds: Sequence[Kind], places: Sequence[int]
) -> tuple[tuple[Column, ...], tuple[str, ...]]:
    """The nearest rows above the samples that have a word for each column are its name and its unit."""
    notes = [line.strip() for line in lines if line.strip(" \n\t,;")]
    names = units = [""] * len(kinds)
    for note in notes[: -_HEADING_ROWS - 1 : -1]:
        cells = _heading_cells(note, lines, delimiter, len(kinds))
        words = [cells[n] for n in places if cells and cells[n]]
        if not words or any(kind_of(word) is not Kind.TEXT for word in words) or stated_rates_hz([note]):
            continue
        if not any(units) and 2 * sum(bool(measure(word)[0]) for word in words) > len(words):
            units = ["" if cell in ("-", "[-]") else cell.strip("[]()") for cell in cells]
            notes.remove(note)
        elif 2 * len(words) >= len(places) and not re.search(r"(?::\s|=|:$)|^units?\b", cells[0], re.I):
            names = cells
            notes.remove(note)
            break
    columns = [
        Column(names[n] or "time", "s") if kinds[n] is Kind.CLOCK else titled(names[n], units[n])
        for n in places
    ]
    if delimiter == ",":
        notes = [note if re.match("[^,]*[:=]", note) else note.replace(",", "\t") for note in notes]
    return tuple(replace(c, number=n) for c, n in zip(columns, places, strict=True)), tuple(notes)


def _heading_cells(note: str, lines: Sequence[str], delimiter: str | None, width: int) -> list[str]:
    line = next(line for line in lines if line.strip() == note).lstrip("#%/ ").rstrip("\n")
    if delimiter or width == 1:
        choices = [cells_of(line, delimiter or ";")]
    else:
        choices = [re.split(r"\s*[\t,;]\s*|\s{2,}", line.strip()), _HEADING.findall(line)]
    for cells in choices:
        if len(cells) == width or (delimiter and len(cells) > width):
            return [cell.strip('"') for cell in cells[:width]]
    return []
