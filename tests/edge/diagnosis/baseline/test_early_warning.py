"""The baseline inside the whole monitor, with its default settings."""

import pytest
from baseline_figures import first_with, phm_states, replay
from simulated_month import Story, statuses

from edge.status import Condition


def test_the_ims_bearing_is_named_early(data, tmp_path):
    lines = replay(data / "ims" / "manifest.csv", tmp_path, "--learn", 100)
    warned, alarmed = (lines[first_with(lines, *names)] for names in (("WARNING", "ALARM"), ("ALARM",)))
    assert 520 <= int(warned["file"][:3]) <= 540
    assert "outer race" in warned["reasons"][0]
    assert int(alarmed["file"][:3]) <= 750
    assert {line["condition"] for line in lines[100:260]} == {"OK"}


@pytest.mark.parametrize("name", ["phm-spur", "phm-helical"])
def test_every_phm_fault_is_raised_and_the_healthy_run_is_not(data, tmp_path, name):
    states = phm_states(data / name, tmp_path)
    assert {line["condition"] for line in states.pop("healthy")} == {"OK"}
    assert len(states) >= 5
    for label, lines in states.items():
        assert lines[-1]["condition"] in ("WARNING", "ALARM"), label


@pytest.mark.parametrize(
    ("seed", "fault", "flag"), [(100, "inner-race", "inner-race"), (101, "crack", "tooth")]
)
def test_a_healthy_month_raises_nothing_and_a_slow_fault_is_caught(seed, fault, flag):
    story = Story(seed, fault, visits_per_day=8)
    conditions = {}
    for day, status in statuses(story):
        conditions[day] = status.condition
        if status.findings:
            break
    assert 0 < story.severity(day) < 0.5
    assert status.faults == (flag,)
    assert {conditions[day] for day in conditions if day < 7} <= {Condition.LEARNING, Condition.UNKNOWN}
    late = [conditions[day] for day in conditions if 15 <= day < 30]
    assert late.count(Condition.OK) > 0.9 * len(late)
