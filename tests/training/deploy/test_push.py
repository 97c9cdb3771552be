"""Updates against the running monitor, over a throttled line."""

import json
import os
import socket
import threading
import time
from contextlib import closing, suppress
from dataclasses import replace as changed
from pathlib import Path

import pytest
from alarm_history import live_through
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from linked_box import MACHINE, PIN, SOURCE, TRUSTING
from msgspec.structs import replace

from edge.config import BridgeSettings, SerialSettings
from edge.errors import InputError
from edge.link import messages as m
from edge.link.client import linked
from edge.link.local import LocalLine
from edge.link.sending import send
from edge.update.package import Package, Parts, sign
from edge.update.release import Release
from training.deploy.push import push
from training.simulator.rig import Rig


def at_speed(box, speed_hz, **settings):
    """An update that shows in every status."""
    return Parts(box.config.changed(source=replace(SOURCE, speed_hz=speed_hz), **settings))


def test_a_pushed_model_runs_and_alarms_and_history_survive(box, gearwatch, crack_model, tmp_path):
    alarm = live_through(box.state, Rig(), [("healthy", 35), ("outer-race", 32)], learn=True)[-1]
    heard, asked = [], []

    def listen():
        with suppress(OSError):
            while message := systemd.recv(1024):
                heard.append(message)

    def think(checked):
        asked.append(checked)
        time.sleep(m.SILENCE_S + 0.3)

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        threading.Thread(target=listen, daemon=True).start()
        box.start(env=os.environ | {"NOTIFY_SOCKET": str(tmp_path / "notify")})
        with box.link() as link:
            pushed = push(link, at_speed(box, 30), box.key, changed(TRUSTING, agree=think))
        systemd.shutdown(socket.SHUT_RD)
    assert (pushed.installed, pushed.changes, len(asked)) == (True, ["source"], 1)
    assert (heard.count(b"READY=1"), heard.count(b"STOPPING=1")) == (2, 0)
    options = ("--port", box.port, "--key", box.folder / "update.key", "--json")
    box.line.haste = 10
    result = json.loads(gearwatch("push", "--model", crack_model, *options, input=PIN).stdout)
    assert (result["installed"], result["changes"], result["warnings"]) == (True, ["model"], [])
    status = box.measured()
    assert (status["verdict"], status["condition"], status["faults"]) == ("healthy", "ALARM", ["outer-race"])
    assert all(each["condition"] == "ALARM" and not each["gaps"] for each in box.statuses())
    assert f"Box {result['box']} runs update" in box.typed("updates")
    assert f"alarm: {alarm.findings[0].reason.partition(':')[0]}" in box.events()
    assert "was sent on the serial console; it changes model" in box.events()
    assert "cryptography" not in Path(f"/proc/{box.process.pid}/maps").read_text()

    box.kill()
    assert box.start().measured()["verdict"] == "healthy"
    box.kill()
    (box.folder / "issued.txt").write_text("1")
    assert (box.start().measured()["verdict"], box.measured()["condition"]) == (None, "ALARM")
    assert "the installed files have changed" in box.events()


def test_bad_updates_are_refused_and_monitoring_is_not_disturbed(box, crack_model):
    (box.folder / "issued.txt").write_text("500")
    box.start()
    model, name = crack_model.read_bytes(), MACHINE.name
    good = sign(at_speed(box, 20), box.key, 501, None, name)
    one_channel = replace(MACHINE, channels=MACHINE.channels[:1])
    on_console = box.config.changed(console=None, flags=box.config.console)
    refusals = {
        "not signed with": sign(at_speed(box, 20), Ed25519PrivateKey.generate(), 501, None, name),
        "is damaged": Package(good.head, good.body[:-1] + bytes([good.body[-1] ^ 1])),
        "no newer than 500": sign(at_speed(box, 20), box.key, 500, None, name),
        "for box 00000000": sign(at_speed(box, 20), box.key, 501, "00000000", name),
        "for machine 'WT 13'": sign(at_speed(box, 20), box.key, 501, None, "WT 13"),
        "needs channel 'output'": sign(Parts(None, one_channel, model), box.key, 501, None, name),
        "model.tflite: ": sign(Parts(model=model[:999]), box.key, 501, None, name),
        "both use the serial port": sign(Parts(on_console), box.key, 501, None, name),
    }
    with box.link() as link:
        with pytest.raises(InputError, match="wrong PIN"):
            send(link, good, changed(TRUSTING, pin=lambda: "000000"))
        for message, package in refusals.items():
            with pytest.raises(InputError, match=message):
                send(link, package, TRUSTING)
        with pytest.raises(InputError, match="these settings are for 'WT 13'"):
            push(link, Parts(machine=replace(MACHINE, name="WT 13")), box.key, TRUSTING)
        assert link.about().running == "the installed files"
    box.typed("events 1")
    assert box.events().count("update refused on the serial console") == len(refusals)
    assert "access: wrong PIN on the serial console" in box.events()
    statuses = box.statuses()[1:]
    assert [each["first_index"] for each in statuses] == [25_600 * n for n in range(len(statuses))]
    assert {each["instrument"] for each in statuses} == {"MAINTENANCE"}


def test_an_update_that_does_not_come_up_falls_back(box):
    box.start()
    failures = {
        "no-such-port": at_speed(box, 20, flags=SerialSettings(str(box.folder / "no-such-port"))),
        "unplugged": Parts(box.config.changed(source=BridgeSettings(str(box.folder / "unplugged"), 12_800))),
    }
    for cause, parts in failures.items():
        with box.link() as link:
            pushed = push(link, parts, box.key, TRUSTING)
        assert not pushed.installed
        assert "the version before it runs" in pushed.outcome
        assert cause in pushed.outcome
        assert box.measured()["speed_hz"] == pytest.approx(30, rel=0.05)
        assert pushed.outcome in box.events()
    assert box.process.poll() is None


def test_a_kill_at_each_step_leaves_the_old_or_the_new_version_running(box):
    def speed_after_kill():
        box.kill()
        return round(box.start().measured()["speed_hz"], -1)

    def steps(speed_hz, sequence):
        package = sign(at_speed(box, speed_hz), box.key, sequence, None, MACHINE.name)
        writes = [m.Write(sequence, 0, package.body[:40]), m.Write(sequence, 40, package.body[40:])]
        return [m.Offer(package.head), *writes, m.Check(sequence), m.Install(sequence)]

    def take(requests):
        with closing(LocalLine(box.state)) as line, linked(line) as link:
            link.pin = lambda: PIN
            for request in requests:
                link.call(request, m.Message)

    box.start()
    for count, expected in ((2, 30), (4, 30), (5, 20)):
        take(steps(20, 1)[:count])
        assert speed_after_kill() == expected
    take(steps(10, 2))
    box.until(lambda status: "update on trial" in status["reasons"])
    assert speed_after_kill() == 10
    # The trial has passed by now, and the update must stay.
    assert speed_after_kill() == 10


def test_a_noisy_line_a_pulled_cable_and_a_torn_part_only_cost_time(box, crack_model):
    box.start()
    parts, counts = Parts(model=crack_model.read_bytes()), []

    def pull_the_cable(done, total):
        counts.append(done)
        if done > total / 3:
            box.line.bytes_left = 0
            link.patience_s = 1

    with box.link() as link, pytest.raises(InputError, match="goes on where it stopped"):
        push(link, parts, box.key, changed(TRUSTING, progress=pull_the_cable))
    (part,) = box.state.glob("updates/*.part")
    part.write_bytes(bytes(10) + part.read_bytes()[10:])
    before, counts = counts[-1], []
    box.line.bytes_left, box.line.error_rate = None, 5e-5
    with box.link() as link:
        assert push(
            link, parts, box.key, changed(TRUSTING, progress=lambda done, _: counts.append(done))
        ).installed
    assert (counts[0], 0 in counts, link.retries > 0) == (before, True, True)
    box.line.error_rate = 0
    assert box.measured()["verdict"] == "healthy"


def test_the_rate_is_one_that_the_line_carries_and_silence_gives_the_console_back_at_its_own(box):
    box.start().line.best_baud = 460_800
    with box.link() as link:
        link.about()
        assert box.line.baud(box.line.box) == link.baud
        assert 115_200 < link.baud <= 460_800
        link.leave = lambda: None
    assert "runs the installed files" in box.typed("updates")
    assert box.line.baud(box.line.box) == 115_200


def test_a_file_warns_before_it_invalidates_the_baseline_and_cannot_be_replayed(box, gearwatch, tmp_path):
    live_through(box.state, Rig(), [("healthy", 35)], learn=True)
    box.start()
    channels = (replace(MACHINE.channels[0], sensor="SN 2"), MACHINE.channels[1])
    config = box.config.changed(state="elsewhere", console=SerialSettings("COM9"))
    for name, content in Release(config, replace(MACHINE, channels=channels), None).files().items():
        (tmp_path / name).write_bytes(content)
    making = ("push", "--config", "monitor.toml", "--key", box.folder / "update.key", "--output", "u")
    gearwatch(*making, cwd=tmp_path)
    assert "it exists" in gearwatch(*making, cwd=tmp_path, fails=True).stderr
    update = ("update", tmp_path / "u", "--state", box.state)
    said = gearwatch(*update, input=PIN, fails=True).stderr
    assert "channel input: baseline invalid, as its sensor changed" in said
    assert "channel output" not in said
    assert "`console` stays as it is" in said
    assert "nothing was changed" in said
    assert "was sent" not in box.events()
    assert "runs" in gearwatch(*update, "--yes", input=PIN).stdout
    assert "baseline: channel input: baseline invalid" in box.events()
    assert "runs update" in box.typed("updates")
    again = ("push", "--signed", tmp_path / "u", "--port", box.port, "--yes")
    assert "no newer than" in gearwatch(*again, input=PIN, fails=True).stderr
    box.kill()
    assert "no monitor runs" in gearwatch(*update, fails=True).stderr
