"""The installed `gearwatch monitor --config`, as a process."""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time

import numpy as np
import pytest
from cable import Cable
from needs import ROOT, need_programs
from running import COMMAND, Running, write_settings
from sound_server import DEVICE, PROGRAMS, SoundServer

from edge.config import read_config
from edge.outputs.flag_line import decode
from edge.recordings.audio import write_audio
from edge.startup import start
from training.simulator.rig import Rig

MACHINE = Rig().machine
SIMULATOR = {"kind": "simulator", "seed": 99, "pace": 20}


@pytest.fixture
def settings(tmp_path, crack_model):
    def write(source=SIMULATOR, **tables):
        tables = {"model": str(crack_model), "baseline": {"learn": "off"}} | tables
        return write_settings(tmp_path, MACHINE, source=source, **tables)

    return write


def test_portaudio_gives_replays_verdicts_and_a_killed_or_frozen_server_is_a_failure_until_it_returns(
    settings, tmp_path, tmp_path_factory, gearwatch, crack_model
):
    need_programs(*PROGRAMS)
    server = SoundServer(tmp_path_factory.mktemp("pa"), 25_600, 4)
    config = settings({"kind": "sounddevice", "device": DEVICE, "rate_hz": 25_600})
    for state in ("healthy", "crack", "outer-race"):
        frames = np.pad(Rig(seed=99, state=state).read(20 * 25_600), ((0, 0), (0, 1)))
        counts = (frames * 2.0**31).astype("<i4")
        (tmp_path / f"{state}.raw").write_bytes(counts.tobytes())
        write_audio(tmp_path / f"{state}.wav", counts, 25_600, subtype="PCM_32")

    def hears(state):
        replayed = gearwatch(
            "monitor", "--replay", tmp_path / f"{state}.wav", "--model", crack_model, "--json"
        )
        expected = json.loads(replayed.stdout)
        server.play(tmp_path / f"{state}.raw")
        monitor.until(verdict=expected["verdict"], instrument="NORMAL")
        live = [monitor.until() for _ in range(2)]
        assert [each["verdict"] for each in live] == [expected["verdict"]] * 2 == [state] * 2
        assert live[0]["channels"][0]["rms_g"] == pytest.approx(expected["channels"][0]["rms_g"], rel=0.1)

    def fails_after(blow):
        monitor.catch_up()
        struck_s = time.time()
        blow()
        failed = monitor.until(instrument="FAILURE")
        assert (failed["condition"], failed["verdict"]) == ("UNKNOWN", None)
        assert failed["time_s"] - struck_s < 2

    try:
        with Running(config, env=server.env) as monitor:
            hears("healthy")
            fails_after(server.close)
            server.start()
            hears("crack")
            fails_after(server.freeze)
            server.thaw()
            hears("outer-race")
            assert monitor.process.poll() is None
    finally:
        server.close()


def test_flags_go_from_ok_to_alarm_and_sigterm_leaves_a_safe_last_word(settings, tmp_path):
    cable = Cable(tmp_path / "flags")
    config = settings(SIMULATOR | {"fault": "crack", "fault_after_s": 10}, flags={"port": str(cable.path)})
    with Running(config) as monitor:
        monitor.until(condition="ALARM")
        monitor.until()
        capture_process = monitor.pids()[1]
        monitor.process.terminate()
        assert monitor.finish()[-1]["instrument"] == "FAILURE"
        assert (monitor.process.returncode, monitor.errors) == (0, "")
    flags = [decode(line) for line in cable.read().splitlines()]
    assert [each.sequence for each in flags] == list(range(1, len(flags) + 1))
    states = [(each.condition, each.system_ok) for each in flags]
    assert list(dict.fromkeys(states)) == [
        ("UNKNOWN", False),
        ("OK", True),
        ("ALARM", True),
        ("ALARM", False),
    ]
    assert not (ROOT / f"/proc/{capture_process}").exists()


def test_an_alarm_survives_a_kill_and_its_waveform_replays_to_the_same_verdict(settings, tmp_path, gearwatch):
    with Running(settings(SIMULATOR | {"fault": "crack", "fault_after_s": 5})) as monitor:
        alarm = monitor.until(condition="ALARM")
        monitor.until(lambda line: line["captures"] > alarm["captures"] + 30)
    with Running(settings()) as monitor:
        assert monitor.until()["condition"] == "ALARM"
        assert monitor.until(verdict="healthy")["faults"] == ["crack"]
        gearwatch("history", "--state", tmp_path / "state", "--export", tmp_path / "out")
    assert alarm["reasons"][0] in (tmp_path / "out/events.csv").read_text()
    replay = ("--replay", "manifest.csv", "--config", "monitor.toml", "--state", "state", "--json")
    lines = list(
        map(json.loads, gearwatch("monitor", *replay, cwd=tmp_path / "out/alarm-1").stdout.splitlines())
    )
    assert [line["verdict"] for line in lines] == ["healthy", "crack", "crack", "crack"]
    assert (lines[-1]["condition"], lines[-1]["reasons"]) == ("ALARM", alarm["reasons"])


def test_a_second_monitor_on_the_same_state_is_refused(settings, gearwatch):
    with Running(config := settings()) as monitor:
        monitor.until(condition="OK")
        assert "another monitor" in gearwatch("monitor", "--config", config, fails=True).stderr
        monitor.catch_up()
        assert monitor.until()["condition"] == "OK"


def test_the_capture_process_does_not_outlive_a_killed_monitor(settings):
    with Running(settings()) as monitor:
        monitor.until(condition="OK")
        command_line = ROOT / f"/proc/{monitor.pids()[1]}/cmdline"
    for _ in range(300):
        if not (command_line.exists() and command_line.read_bytes()):
            return
        time.sleep(0.1)
    pytest.fail("the capture process is still there")


def test_systemd_hears_ready_watchdog_and_stopping(settings, tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
        with Running(settings(SIMULATOR | {"pace": 2})) as monitor:
            for expected in (b"READY=1", b"WATCHDOG=1\nSTATUS=NORMAL OK", b"STOPPING=1"):
                while systemd.recv(1024) != expected:
                    pass
                if b"OK" in expected:
                    monitor.process.send_signal(signal.SIGTERM)
            assert monitor.process.wait(60) == 0


def test_a_signal_that_is_handled_late_still_stops_it(settings):
    def slow_stop(*_):
        time.sleep(0.3)
        daemon.stop()

    before = signal.signal(signal.SIGUSR1, slow_stop)
    with start(read_config(settings(SIMULATOR | {"pace": 1}))) as daemon:
        threading.Timer(0.35, signal.pthread_kill, (threading.get_ident(), signal.SIGUSR1)).start()
        woken = []
        rescue = threading.Timer(20, daemon.submit, [woken.append])
        rescue.start()
        daemon.run()
    rescue.cancel()
    signal.signal(signal.SIGUSR1, before)
    assert not woken


def test_systemd_accepts_the_unit_and_rates_it_hardened(tmp_path):
    need_programs("systemd-analyze")
    unit = tmp_path / "gearwatch.service"
    text = (ROOT / "edge/setup_files/gearwatch.service").read_text()
    unit.write_text(text.replace("/opt/gearwatch/bin/gearwatch", str(COMMAND)))
    subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", unit], check=True)
    subprocess.run(["systemd-analyze", "security", "--offline=yes", "--threshold=30", unit], check=True)


def test_a_stalled_flag_port_and_standard_output_do_not_stop_the_monitor(settings, tmp_path, gearwatch):
    cable = Cable(tmp_path / "flags")
    config = settings(SIMULATOR | {"pace": 1000, "duration_s": 300}, flags={"port": str(cable.path)})
    with cable.path.open("wb", buffering=0) as far:
        os.set_blocking(far.fileno(), False)
        while far.write(b"x" * 64):
            pass
    with subprocess.Popen(
        [COMMAND, "monitor", "--config", config, "--json"], stdout=subprocess.PIPE
    ) as monitor:
        assert monitor.wait(120) == 0
    events = gearwatch("history", "--state", tmp_path / "state").stdout
    assert "the source ended" in events


def test_a_damaged_model_is_refused_with_the_outputs_left_safe(settings, tmp_path, crack_model, gearwatch):
    (tmp_path / "bad.tflite").write_bytes(crack_model.read_bytes()[:-100])
    cable = Cable(tmp_path / "flags")
    config = settings(model="bad.tflite", flags={"port": str(cable.path)})
    assert "bad.tflite" in gearwatch("monitor", "--config", config, fails=True).stderr
    last = decode(cable.read().splitlines()[-1])
    assert (last.instrument, last.system_ok) == ("FAILURE", False)


def test_an_adc_too_slow_for_the_model_is_refused(settings, gearwatch):
    config = settings(SIMULATOR | {"rate_hz": 12_800})
    assert "12800 Hz" in gearwatch("monitor", "--config", config, fails=True).stderr


def test_without_a_gross_limit_the_box_asks_for_care(settings):
    with Running(settings(limits={"input": {"gross_rms_g": 10}})) as monitor:
        line = monitor.until(condition="OK")
    assert (line["instrument"], line["reasons"]) == ("MAINTENANCE", ["no `gross_rms_g` is set for output"])


def test_the_self_test_passes_and_fails_on_a_dead_sensor(settings, tmp_path, gearwatch):
    assert gearwatch("monitor", "--config", settings(), "--self-test").stdout.count("pass  ") == 5
    shutil.rmtree(tmp_path / "state")
    frames = Rig().read(5 * 25_600) * np.float32([0, 1, 1])
    write_audio(tmp_path / "dead.wav", frames, 25_600)
    config = settings({"kind": "replay", "files": ["dead.wav"], "pace": 10})
    assert (
        "FAIL  sensors: input" in gearwatch("monitor", "--config", config, "--self-test", fails=True).stdout
    )
