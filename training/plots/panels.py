"""The look that the plots share: panels under one another."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edge.text import printable

INK = "#1f2a37"
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
FAULT_COLOURS = dict(zip(("inner-race", "outer-race", "ball", "cage"), COLOURS, strict=False))
STYLE: Any = {
    "text.parse_math": False,  # Names come from users' files.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}

_WIDTH_IN, _PANEL_IN, _HEAD_IN = 12.0, 2.1, 0.4


def panels(count: int, heading: str) -> tuple[Figure, list[Axes]]:
    height_in = _HEAD_IN + count * _PANEL_IN
    figure = Figure((_WIDTH_IN, height_in))
    figure.text(0.07, 1 - 0.25 / height_in, heading, weight="bold", size=11)
    bottoms_in = (0.5 + _PANEL_IN * number for number in reversed(range(count)))
    return figure, [figure.add_axes((0.07, at / height_in, 0.73, 1.3 / height_in)) for at in bottoms_in]


def title(axes: Axes, text: str) -> None:
    axes.set_title(printable(text), loc="left", size=10)


def legend(axes: Axes) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper left", bbox_to_anchor=(1.005, 1.1), frameon=False, fontsize=8)
