import os
import shutil
import sqlite3
import subprocess
import time
import zlib
from contextlib import closing
from pathlib import Path

import inject_faults
import pytest
from hypothesis import given
from hypothesis import strategies as st
from needs import need

from edge import clock
from edge.config import ChannelLimits, Judging
from edge.diagnosis.alarm import Finding
from edge.diagnosis.baseline.baseline import BENCH
from edge.diagnosis.evidence import Level
from edge.diagnosis.memory import Memory
from edge.diagnosis.motion import Reported
from edge.errors import InputError
from edge.status import Condition, Event, Instrument, Moment
from edge.storage import history, latch
from edge.storage.history import History
from edge.storage.store import Store
from edge.storage.trend import TrendRow
from edge.watch import Watch
from training.simulator.rig import Rig

ALARMED = Memory((Finding("k", Level.ALARM, "why"),), elapsed_s=5.0)
DAY_S = 86_400


class Box:
    def __init__(self, folder):
        self.store = Store(folder)
        self.watch = Watch(
            self.store, Judging(limits={"input": ChannelLimits(gross_rms_g=2)}), None, BENCH, live=True
        )
        self.rig = Rig(rate_hz=8000)

    def run(self, seconds, gain=1):
        self.rig.gain = gain
        for _ in range(seconds):
            status = self.watch.process(
                self.rig.capture(), Moment(self.watch.status.elapsed_s + 1), Reported()
            )
        return status

    def settled(self):
        self.watch.flush()
        self.store.journal.writer.wait(30)
        return self.run(1)

    def close(self):
        self.watch.close()
        self.store.close()


def events(folder):
    with closing(History(folder / "history.sqlite")) as stored:
        return [each.value for each in stored.events()[::-1]]


@pytest.fixture
def disk():
    need(os.geteuid() == 0, "root, to mount a small disk")
    with inject_faults.small_disk(80) as folder:
        yield folder


@given(torn=st.integers(0, 120))
def test_a_power_cut_anywhere_in_a_latch_write_leaves_the_old_or_the_new(tmp_path_factory, torn):
    path = tmp_path_factory.mktemp("latch") / "latch.bin"
    latch.write_latch(path, Memory())
    old = path.read_bytes()
    latch.write_latch(path, ALARMED)
    new = path.read_bytes()
    path.write_bytes(new[:torn] + old[torn:])
    assert latch.read_latch(path) in (Memory(), ALARMED)
    path.write_bytes(new[: latch.SLOT_BYTES + torn] + old[latch.SLOT_BYTES + torn :])
    assert latch.read_latch(path) == ALARMED
    path.write_bytes(new[:torn] + bytes([new[torn] ^ 1]) + new[torn + 1 :])
    assert latch.read_latch(path) == ALARMED


@pytest.mark.parametrize("content", [b"", b"\xff" * 200_000])
def test_a_destroyed_latch_is_a_warning_not_a_clean_slate(tmp_path, content):
    (tmp_path / "latch.bin").write_bytes(content)
    with closing(Box(tmp_path)) as box:
        assert box.run(2).condition == "WARNING"
    with closing(Box(tmp_path)) as box:
        assert "stored alarms are lost" in box.run(1).reasons[0]
    assert (tmp_path / "latch.corrupt.bin").read_bytes() == content


def test_a_newer_latch_is_refused_and_a_newer_history_is_left_alone(tmp_path, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(latch, "FORMAT_VERSION", 2)
        latch.write_latch(tmp_path / "latch.bin", ALARMED)
    with pytest.raises(InputError, match="newer gearwatch"):
        Store(tmp_path)
    (tmp_path / "latch.bin").unlink()
    with closing(sqlite3.connect(tmp_path / "history.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    before = zlib.crc32((tmp_path / "history.sqlite").read_bytes())
    with closing(Box(tmp_path)) as box:
        assert "newer gearwatch" in box.settled().reasons[0]
    assert zlib.crc32((tmp_path / "history.sqlite").read_bytes()) == before


@pytest.mark.parametrize("start", [0, 4096])
def test_a_corrupt_history_is_kept_and_costs_neither_the_alarm_nor_the_baseline(tmp_path, start):
    with closing(Box(tmp_path)) as box:
        assert box.run(70).condition == "OK"
        assert box.run(3, gain=10).condition == "ALARM"
    path = tmp_path / "history.sqlite"
    damaged = path.read_bytes()[:start] + b"\xa5" * 9000 + path.read_bytes()[start + 9000 :]
    path.write_bytes(damaged)
    with closing(Box(tmp_path)) as box:
        status = box.settled()
        assert (status.instrument, status.condition, status.covered) == ("MAINTENANCE", "ALARM", True)
        box.watch.acknowledge("by a test")
    assert (tmp_path / "history.corrupt-1.sqlite").read_bytes() == damaged
    assert Event("operator", "acknowledged by a test") in events(tmp_path)


def test_a_damaged_baseline_is_not_quietly_learned_again(tmp_path):
    (tmp_path / "baseline.bin").write_bytes(b"damaged")
    with closing(Box(tmp_path)) as box:
        status = box.run(3)
        assert (status.instrument, status.condition) == ("MAINTENANCE", "UNKNOWN")
        box.watch.relearn("by a test")
        assert box.run(1).condition == "LEARNING"
    assert (tmp_path / "baseline.old-1.bin").read_bytes() == b"damaged"


def test_relearning_keeps_the_old_baseline_is_logged_and_is_refused_under_an_alarm(tmp_path):
    with closing(Box(tmp_path)) as box:
        box.run(70)
        box.run(3, gain=10)
        with pytest.raises(InputError, match="reset first"):
            box.watch.relearn("by a test")
        box.watch.reset("by a test")
        box.watch.relearn("by a test")
        assert box.watch.status.condition == "UNKNOWN"
        assert box.run(2).condition == "LEARNING"
    assert Event(
        "operator", "relearning started by a test; the old baseline is kept as baseline.old-1.bin"
    ) in events(tmp_path)
    (tmp_path / "baseline.old-1.bin").replace(tmp_path / "baseline.bin")
    with closing(Box(tmp_path)) as box:
        assert box.run(2).condition == "OK"


def test_on_a_full_disk_an_alarm_is_latched_and_its_event_follows_when_there_is_room(disk):
    with closing(Box(disk)) as box:
        assert box.settled().instrument == "NORMAL"
        inject_faults.fill(disk)
        box.run(3, gain=10)
        assert box.settled().instrument == "MAINTENANCE"
        assert latch.read_latch(disk / "latch.bin").findings[0].level == Level.ALARM
        (disk / "filler").unlink()
        assert box.settled().instrument == "NORMAL"
    assert [event.kind for event in events(disk)].count("alarm") == 1


def test_on_a_read_only_disk_the_stored_alarm_stands_and_monitoring_goes_on(disk):
    with closing(Box(disk)) as box:
        box.run(3, gain=10)
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    for folder, condition in ((disk, "ALARM"), (disk / "new", "LEARNING")):
        with closing(Box(folder)) as box:
            status = box.settled()
        assert (status.instrument, status.condition) == ("MAINTENANCE", condition)


def test_random_kills_lose_nothing():
    need(os.geteuid() == 0, "root, to mount a small disk")
    counts = inject_faults.inject(kills=8, seed=1)
    assert counts["starts with the alarm still latched"]


def test_the_trend_has_the_eight_features_of_every_channel(tmp_path):
    with closing(Box(tmp_path)) as box:
        last = box.run(130)
    with closing(History(tmp_path / "history.sqlite")) as stored:
        rows = [each.value for each in stored.trends()]
    assert len(rows) == 3
    for channel in last.channels:
        assert rows[1].channels[channel.name].features[1:] == pytest.approx(channel.features[1:], rel=0.1)


def test_thinning_bounds_the_history_and_keeps_the_worst_rows_and_the_alarms(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "EVENTS_KEPT", 10)

    def row(index):
        return TrendRow(Instrument.NORMAL, Condition.OK, 60, None, 30.0, None, {}, {"k": index})

    times_s = range(0, 800 * DAY_S, 1200)
    logged = [Event("alarm", "old"), *[Event("instrument", "loose cable")] * 100]
    with closing(History(tmp_path / "history.sqlite", write=True)) as stored:
        stored.add(
            ((Moment(0), each) for each in logged), ((Moment(s), row(0.9 * (s == 6000))) for s in times_s)
        )
        stored.thin(800 * DAY_S)
        kept = list(stored.trends())
    assert len(kept) == 435 + 358 * 24 + 7 * 72
    assert kept[0].moment.elapsed_s == 6000
    assert events(tmp_path) == logged[:11]


def test_waveforms_are_bounded_and_the_newest_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "WAVEFORM_BYTES_KEPT", 1_000_000)
    with closing(Box(tmp_path)) as box:
        for _ in range(6):
            box.run(3, gain=10)
            box.settled()
            box.watch.reset("by a test")
    with closing(History(tmp_path / "history.sqlite")) as stored:
        sizes = {each.id: each.value.bytes for each in stored.waveforms()}
        assert list(sizes) == [4, 5, 6]
        assert sum(sizes.values()) <= 1_000_000 < sum(sizes.values()) + min(sizes.values())


def test_a_clock_that_starts_in_1970_and_jumps_dates_the_rows_and_never_turns_time_back(
    tmp_path, monkeypatch
):
    set_to = [100.0]
    monkeypatch.setattr(time, "time", lambda: set_to[0])
    box_clock = clock.Clock(500.0)
    moments, jumps_s = [], []
    for set_to[0] in (101.0, 1.9e9, 1.8e9):
        moments.append(box_clock.now(1.0))
        jumps_s.append(box_clock.jump_s())
    assert [(each.elapsed_s, each.time_s) for each in moments] == [(501, None), (502, 1.9e9), (503, 1.8e9)]
    assert jumps_s == pytest.approx([0, 1.9e9, -1e8], rel=1e-6)
    with closing(History(tmp_path / "history.sqlite", write=True)) as stored:
        stored.add([(at, Event("clock", "")) for at in (Moment(7.0), *moments)], [])
        stored.date_back(500.0, 1.9e9 - 502)
        assert [each.moment.time_s for each in stored.events()] == [1.8e9, 1.9e9, 1.9e9 - 1, None]


def test_a_state_folder_of_format_1_opens_whole(tmp_path, gearwatch):
    """Four simulated seconds over a gross limit. Never write this file again: add one for a new format."""
    shutil.unpack_archive(Path(__file__).with_name("state-1.zip"), tmp_path / "state")
    with closing(Box(tmp_path / "state")) as box:
        assert box.watch.status.condition is Condition.ALARM
        assert not box.store.concerns
    gearwatch("history", "--state", tmp_path / "state", "--export", tmp_path / "out")
    assert "over its gross limit of 0.1 g" in (tmp_path / "out/events.csv").read_text()
    with closing(History(tmp_path / "state/history.sqlite")) as stored:
        assert next(stored.trends()).moment.time_s
    (folder,) = (tmp_path / "out").rglob("alarm-*")
    replayed = gearwatch("monitor", "--replay", folder).stdout.splitlines()
    assert "ALARM" in replayed[-1]
