"""The report's charts, as SVG data addresses.

No text of a user's reaches Matplotlib, which would read `$` as mathematics and lacks most scripts' glyphs.
A state appears as its number and colour, and the page names it.
"""

import base64
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from edge.arrays import Float32, Float64, Indices
from training.evaluation.answers import Answers
from training.ssae.stack import Curve

# fmt: off
COLOURS = (
    "#2a7f62", "#d55e00", "#0072b2", "#cc79a7", "#e69f00", "#6a4c93", "#56b4e9", "#8c564b", "#b5172f",
    "#8a9a1b", "#17becf", "#1b2f6b", "#f08a80", "#6b7280", "#7fc97f", "#b39ddb", "#c9b200", "#e0218a",
    "#00524a", "#c49c74",
)
# fmt: on
_INK, _FAINT = "#1c2733", "#a9b3bd"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gearwatch",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9,
    "axes.edgecolor": _FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.labelcolor": _INK,
    "axes.formatter.useoffset": False,
    "xtick.color": "#55616e",
    "ytick.color": "#55616e",
    "grid.color": "#e8ecf0",
    "legend.frameon": False,
}
_MARGINS_IN = (0.62, 0.48, 0.15, 0.12)


def colour_of(state: int) -> str:
    return COLOURS[state % len(COLOURS)]


@contextmanager
def _chart(width_in: float, height_in: float, margins_in: Sequence[float] = _MARGINS_IN) -> Iterator[Axes]:
    """The margins are left, bottom, right and top."""
    left, bottom, right, top = np.divide(margins_in, (width_in, height_in) * 2).tolist()
    with style.context(["default", _STYLE]):
        yield Figure((width_in, height_in)).add_axes((left, bottom, 1 - left - right, 1 - bottom - top))


def _address(axes: Axes) -> str:
    file = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(file, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


def _badge(axes: Axes, state: int, place: tuple[float, float], offset_pt: tuple[float, float]) -> None:
    ring = {"boxstyle": "round,pad=0.25,rounding_size=0.7", "fc": "white", "ec": colour_of(state), "lw": 1.6}
    axes.annotate(
        str(state + 1),
        place,
        offset_pt,
        textcoords="offset points",
        ha="center",
        va="center",
        size=8,
        weight="bold",
        color=_INK,
        bbox=ring,
        annotation_clip=False,
    )


def roc(answers: Answers) -> str | None:
    if not any(state.roc for state in answers.states):
        return None
    with _chart(4.2, 3.9) as axes:
        axes.plot((0, 100), (0, 100), color=_FAINT, lw=0.8, ls=":", label="guessing")
        for number, state in enumerate(answers.states):
            if state.roc:
                axes.plot(*np.multiply(100, state.roc), color=colour_of(number), lw=1.3)
        if answers.fault and answers.fault.roc:
            axes.plot(
                *np.multiply(100, answers.fault.roc), "--", color=_INK, label="any fault against healthy"
            )
        axes.set(xlim=(-2, 100), ylim=(0, 102), xlabel="False positives, %", ylabel="True positives, %")
        axes.grid()
        axes.legend(loc="lower right")
        return _address(axes)


def code_map(places: Float32, states: Indices) -> str:
    with _chart(4.2, 3.9, (0.1, 0.1, 0.1, 0.1)) as axes:
        taken: list[Float32] = []
        for state in np.unique(states).tolist():
            own = places[states == state]
            axes.plot(*own.T, "o", color=colour_of(state), ms=4, mew=0, alpha=0.7)
            taken.append(_free_place(own, taken, 0.07 * np.ptp(places, axis=0)))
            _badge(axes, state, tuple(taken[-1]), (10, 10))
        axes.margins(0.1)
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_visible(True)
        return _address(axes)


def _free_place(points: Float32, taken: Sequence[Float32], room: Float32) -> Float32:
    """The most central point whose badge covers the fewest others."""
    central = points[np.square(points - np.median(points, axis=0)).sum(axis=1).argsort()]
    place: Float32 = min(central, key=lambda point: sum(all(abs(point - other) < room) for other in taken))
    return place


def loss(curve: Curve) -> str:
    with _chart(3.0, 2.1) as axes:
        for name, costs, colour in (("training", curve.training, 2), ("validation", curve.validation, 1)):
            if costs:
                axes.plot(range(1, len(costs) + 1), costs, color=COLOURS[colour], lw=1.3, label=name)
        costs = curve.training + curve.validation
        if costs and max(costs) > 30 * min(costs) > 0:
            axes.set_yscale("log")
            axes.yaxis.set_major_locator(LogLocator(numticks=5))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter(NullFormatter())
        if curve.validation:
            axes.legend()
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set(xlabel="Epoch", ylabel="Cost")
        axes.grid()
        return _address(axes)


def spectra(
    frequencies_hz: Float64, levels_db: Sequence[Float32], states: Sequence[int], reference: int | None
) -> str:
    """One trace under another, each over a grey copy of the trace numbered `reference`."""
    low_db, high_db = np.percentile(levels_db, (10, 99.9))
    step_db = max(20.0, float(high_db - low_db))
    bar_db = 10 * int(step_db // 10)
    with _chart(4.2, 0.8 + min(0.62 * (len(states) + 0.5), 7.2), (0.4, 0.48, 0.42, 0.1)) as axes:
        for row, (state, trace_db) in enumerate(zip(states, levels_db, strict=True)):
            shift_db = -low_db - row * step_db
            if reference not in (None, row):
                axes.plot(frequencies_hz / 1000, levels_db[reference or 0] + shift_db, color=_FAINT, lw=0.6)
            axes.plot(frequencies_hz / 1000, trace_db + shift_db, color=colour_of(state), lw=0.8)
            _badge(axes, state, (0, float(np.median(trace_db)) + shift_db), (-15, 0))
        end_khz = frequencies_hz[-1] / 1000
        axes.plot([1.03 * end_khz] * 2, (0, bar_db), color=_INK, lw=1.5, clip_on=False)
        axes.text(1.05 * end_khz, bar_db / 2, f"{bar_db} dB", rotation=90, va="center", size=8)
        axes.set(xlim=(0, end_khz), yticks=[], xlabel="Frequency, kHz")
        axes.margins(y=0.02)
        axes.grid(axis="x")
        return _address(axes)
