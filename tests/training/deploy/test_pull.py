"""`gearwatch pull` against the running monitor, over a throttled line."""

import csv
import json
from contextlib import closing

import pexpect
import pytest
from alarm_history import live_through
from linked_box import SOURCE
from msgspec.structs import replace

from edge.config import BaselineSettings
from edge.errors import InputError
from edge.link.outbox import PAGE_ROWS
from edge.status import Condition, Event, Instrument, Moment
from edge.storage.history import History
from edge.storage.trend import TrendRow
from training.deploy.pull import Puller
from training.simulator.rig import Rig


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def unseen(*_):
    pass


@pytest.mark.parametrize("judge", ["model", "baseline"])
def test_a_pulled_alarm_replays_to_the_same_verdict_and_reasons(box, gearwatch, crack_model, tmp_path, judge):
    if judge == "model":
        source = replace(SOURCE, fault="crack", fault_after_s=3, pace=50, duration_s=36)
        box.install(crack_model.read_bytes(), source=source, baseline=BaselineSettings("off"))
    else:
        # A worse crack also shows on the slow shaft, whose figures replay only nearly.
        source = replace(SOURCE, fault="crack", severity=0.6, fault_after_s=70, pace=50, duration_s=103)
        box.install(source=source, baseline=BaselineSettings("bench"))
    assert box.start().process.wait(120) == 0
    alarm = next(each for each in box.statuses() if each["condition"] == "ALARM")
    reasons = [each["reason"] for each in alarm["findings"]]
    assert reasons[0].startswith("network") == (judge == "model")
    box.install(source=replace(SOURCE, speed_hz=0, pace=1))
    box.start().line.haste = 20

    pull = ("pull", tmp_path / "out", "--port", box.port, "--json")
    (listed,) = json.loads(gearwatch(*pull, "--waveforms", "last").stdout)["waveforms"]
    assert (listed["level"], listed["replay_differences"]) == ("ALARM", [])
    assert {row["text"] for row in rows(tmp_path / "out/events.csv") if row["kind"] == "alarm"} <= set(
        reasons
    )
    assert float(rows(tmp_path / "out/trends.csv")[0]["rms_g"]) > 0
    for manifest in ("alarm-1/manifest.csv", "manifest.csv"):
        lines = gearwatch("monitor", "--replay", tmp_path / "out" / manifest, "--json").stdout.splitlines()
        first, last = json.loads(lines[0]), json.loads(lines[-1])
        assert (first["condition"], last["condition"]) == ("OK", "ALARM")
        assert (last["verdict"], last["reasons"], last["faults"]) == (
            alarm["verdict"],
            reasons,
            alarm["faults"],
        )
    assert not any(each["gaps"] for each in box.statuses())


def test_a_pull_goes_on_after_a_pulled_cable_a_restart_and_noise(box, tmp_path):
    live_through(box.state, Rig(rate_hz=6400), [("healthy", 35), ("crack", 32)], learn=True, bits=16)
    box.start()

    def pull_the_cable(done, total):
        if done > total / 2:
            box.line.bytes_left, link.patience_s = 0, 1

    with box.link() as link:
        puller = Puller(link, tmp_path)
        listed = puller.history(unseen).waveforms[0]
        with pytest.raises(InputError, match="goes on where it stopped"):
            puller.waveform(1, pull_the_cable)
    first_bytes, restarts = puller.fetched_bytes, [None]
    box.line.bytes_left, box.line.error_rate = None, 1e-4

    def restart(*_):
        if restarts and not restarts.pop():
            box.kill()
            box.start()

    with box.link() as link:
        puller = Puller(link, tmp_path)
        pulled = puller.waveform(1, restart)
    with closing(History(box.state / "history.sqlite")) as history:
        assert pulled == history.waveform(1)
    assert link.retries
    assert first_bytes + puller.fetched_bytes == pytest.approx(listed.estimated_bytes, rel=0.15)


def test_a_second_pull_fetches_what_is_new_and_keeps_what_the_box_has_thinned(box, tmp_path):
    box.state.mkdir()
    row = TrendRow(Instrument.NORMAL, Condition.OK, 60, None, 25.0, None, {}, {"a": 0.1})
    with closing(History(box.state / "history.sqlite", write=True)) as history:
        events = [(Moment(0.0), Event("operator", f"=cmd|{n**5}\x1b[2J")) for n in range(3 * PAGE_ROWS)]
        history.add(events, [(Moment(60.0 * n), row) for n in range(1200)])
        box.start()
        with box.link() as link:
            Puller(link, tmp_path).history(unseen)
            history.thin(1e7)
            assert len(list(history.trends())) < 30
            (again := Puller(link, tmp_path)).history(unseen)
            with pytest.raises(InputError, match="not empty"):
                Puller(link, box.folder)
            (box.state / "updates/box.txt").write_text("00000000")
            with pytest.raises(InputError, match="and this is 00000000"):
                Puller(link, tmp_path)
    assert again.fetched_bytes < 2000
    assert len([each for each in rows(tmp_path / "trends.csv") if each["worst"] == "a"]) == 1200
    assert rows(tmp_path / "events.csv")[2]["text"] == "'=cmd|32?[2J"


def test_a_person_sees_the_transfer_time_and_chooses(box, command, tmp_path):
    live_through(box.state, Rig(rate_hz=6400), [("healthy", 35), ("crack", 32)], learn=True, bits=16)
    box.start()
    with closing(
        pexpect.spawn(str(command), ["pull", str(tmp_path), "--port", box.port], timeout=60)
    ) as pull:
        pull.expect(r"   1  \w+ +2027-01-15 08:0\d +4 s +\d s  \w+")
        for answer, said in (("7", "there is no waveform '7'"), ("", "To replay: gearwatch monitor")):
            pull.expect_exact("Fetch which?")
            pull.sendline(answer)
            pull.expect_exact(said)
