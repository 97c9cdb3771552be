from hypothesis import given
from hypothesis import strategies as st

from edge.console.charts import Quantity, chart
from edge.console.status_screen import status_screen
from edge.diagnosis.alarm import Finding
from edge.diagnosis.evidence import Level
from edge.diagnosis.memory import LastRun
from edge.status import ChannelStatus, Concern, Condition, Instrument, Moment, Status
from edge.storage.history import Stored
from edge.storage.trend import TrendRow

TEXT = st.text(max_size=20) | st.just("a long reason \x1b[2J\r\n" * 40) | st.just("齿轮" * 200)
DAY_S = 86_400


@given(
    st.sampled_from(Instrument),
    st.sampled_from(Condition),
    st.lists(TEXT, max_size=9),
    st.lists(TEXT, max_size=9),
    TEXT,
)
def test_the_first_screen_is_ascii_within_80_by_24_whatever_it_holds(
    instrument, condition, found, concerns, text
):
    status = Status(
        instrument=instrument,
        condition=condition,
        verdict=text,
        reasons=(*found, *concerns, text),
        channels=(ChannelStatus(text, 1, 1),),
        findings=tuple(Finding(each, Level.ALARM, each, since_time_s=1.8e9) for each in found),
        concerns=tuple(Concern(instrument, each) for each in concerns),
        last_run=LastRun("OK", 0, None, 30.0, text, 0.2),
        elapsed_s=1e7,
        time_s=1.9e9,
    )
    lines = status_screen(status, text)
    assert len(lines) <= 23
    assert all(len(line) < 80 and line.isascii() and line.isprintable() for line in lines)
    assert any(line.startswith("SUSPECT") for line in lines)


def test_at_standstill_it_tells_of_the_last_run_and_counts_the_time_that_the_box_was_off():
    reason = "high-speed bearing, inner race: envelope line 8.4 times its baseline, rising for 6 days"
    status = Status(
        instrument=Instrument.NORMAL,
        condition=Condition.WARNING,
        reasons=(reason,),
        speed_hz=0.0,
        channels=(ChannelStatus("radial", 0.002, 0.01),),
        findings=(Finding("k", Level.WARNING, reason, since_elapsed_s=0, since_time_s=1.8e9 - 9 * DAY_S),),
        last_run=LastRun(
            "WARNING", 6 * DAY_S - 60, 1.8e9 - 3 * DAY_S, 30.2, "baseline/radial/high-speed bearing", 0.8
        ),
        elapsed_s=6 * DAY_S,
        time_s=1.8e9,
    )
    screen = " ".join(" ".join(status_screen(status, "T14")).split())
    for fact in (
        "BOX NORMAL",
        "NOW stopped",
        "LAST RUN WARNING at 30.2 Hz, 3 days ago",
        reason,
        "raised 9 days ago",
    ):
        assert fact in screen
    assert "TO DO Plan an inspection" in screen


def test_the_trend_rises_to_the_right_and_leaves_standstill_empty():
    def row(day):
        health = {} if 10 <= day < 15 else {"baseline/a/gear": day / 15}
        return Stored(
            day,
            Moment(day * DAY_S),
            TrendRow(Instrument.NORMAL, Condition.OK, 60, None, 30, None, {}, health),
        )

    lines = chart(Quantity("health"), (row(hour / 24) for hour in range(30 * 24)), 30 * DAY_S)
    heights = [sum(line[10 + column] == "#" for line in lines[1:-2]) for column in range(68)]
    assert heights[25:33] == [0] * 8
    assert heights[:22] + heights[36:] == sorted(heights[:22] + heights[36:])
    assert (heights[-1], lines[1].split("|")[0].strip()) == (14, "2")
    assert lines[-1].split() == ["30", "days", "ago", "now"]
