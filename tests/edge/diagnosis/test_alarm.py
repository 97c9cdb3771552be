import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.config import AlarmSettings
from edge.diagnosis.alarm import Alarms, Step
from edge.diagnosis.evidence import Evidence, Level, OperatingPoint

HERE = OperatingPoint(30.0, "high")
GOOD, DOUBTFUL, WARN, BAD = 0.1, 0.45, 0.7, 1.5


@pytest.fixture
def alarms():
    return Alarms(AlarmSettings())


def feed(alarms, index, seconds, point=HERE, gap_s=0.0, gross=False):
    for second in range(seconds):
        alarms.update(
            [Evidence("k", index, "why", "tooth", gross)], Step(point, 1.0, gap_s=gap_s * (second == 0))
        )
    return alarms.level


@pytest.mark.parametrize(("index", "level"), [(WARN, Level.WARNING), (BAD, Level.ALARM)])
def test_raising_takes_thirty_seconds(alarms, index, level):
    assert feed(alarms, index, 29) == Level.OK
    assert feed(alarms, index, 1) == level


@given(st.lists(st.tuples(st.integers(1, 10), st.integers(10, 40)), max_size=20))
def test_ten_second_transients_raise_nothing(bursts):
    alarms = Alarms(AlarmSettings())
    for bad_s, good_s in bursts:
        assert feed(alarms, BAD, bad_s) == feed(alarms, GOOD, good_s) == Level.OK


def test_a_fault_that_shows_in_two_captures_of_three_still_raises(alarms):
    for _ in range(30):
        feed(alarms, BAD, 2)
        feed(alarms, GOOD, 1)
    assert alarms.level == Level.ALARM


def test_one_snapshot_proves_only_its_own_length(alarms):
    feed(alarms, GOOD, 4)
    assert feed(alarms, BAD, 4, gap_s=600) == Level.OK
    assert feed(alarms, BAD, 1, gap_s=600) == Level.ALARM


def test_snapshots_far_apart_still_need_several_captures(alarms):
    assert [feed(alarms, BAD, 1, gap_s=1200) for _ in range(3)] == [Level.OK, Level.OK, Level.ALARM]


@pytest.mark.parametrize(("captures", "readings"), [(2, 15), (9, 4), (60, 3)])
def test_a_slow_shafts_reading_counts_for_the_time_that_it_took(alarms, captures, readings):
    levels = []
    for _ in range(readings):
        alarms.update([Evidence("k", BAD, "why", captures=captures)], Step(HERE, 1.0))
        levels.append(alarms.level)
    assert levels[-2:] == [Level.OK, Level.ALARM]


def test_gross_levels_alarm_in_three_captures_but_a_knock_across_two_does_not(alarms):
    assert feed(alarms, BAD, 2, gross=True) == feed(alarms, GOOD, 5) == Level.OK
    assert feed(alarms, BAD, 3, gross=True) == Level.ALARM


def test_a_warning_clears_only_well_below_its_level_and_where_it_was_raised(alarms):
    feed(alarms, WARN, 30)
    assert feed(alarms, DOUBTFUL, 1000) == Level.WARNING
    for elsewhere in (OperatingPoint(20.0, "high"), OperatingPoint(30.0, "low"), OperatingPoint()):
        assert feed(alarms, GOOD, 1000, elsewhere) == Level.WARNING
    assert feed(alarms, GOOD, 299, OperatingPoint(30.5, "high")) == Level.WARNING
    assert feed(alarms, GOOD, 1) == Level.OK


@given(
    st.lists(
        st.tuples(st.sampled_from([GOOD, DOUBTFUL, WARN]), st.integers(1, 400), st.booleans()), max_size=8
    )
)
def test_only_a_reset_ends_an_alarm(steps):
    alarms = Alarms(AlarmSettings())
    feed(alarms, BAD, 30)
    for index, seconds, restart in steps:
        alarms.acknowledge()
        alarms = Alarms(AlarmSettings(), alarms.findings) if restart else alarms
        assert feed(alarms, index, seconds) == Level.ALARM
    alarms.reset()
    assert feed(alarms, BAD, 29) == Level.OK


def test_an_escalation_wants_a_new_acknowledgement(alarms):
    feed(alarms, WARN, 30)
    alarms.acknowledge()
    feed(alarms, WARN, 5)
    assert alarms.findings[0].acknowledged
    feed(alarms, BAD, 30)
    assert not alarms.findings[0].acknowledged


def test_an_index_that_is_no_number_does_not_pass_for_health(alarms):
    assert feed(alarms, float("nan"), 30) == Level.WARNING
