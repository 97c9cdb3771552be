"""The running daemon's console, over a pty and through real terminal programs."""

import json
import os
import random
import re
import threading
import time
from pathlib import Path

import pexpect
import pyte
import pytest
from cable import Cable
from msgspec.structs import replace
from needs import ROOT, need_programs
from running import Running, write_settings

from edge.config import read_config
from edge.console import dialogue
from edge.console.pin import hash_pin
from edge.console.session import COMMANDS
from edge.startup import start
from training.simulator.rig import Rig

PIN = "246810"
PROMPTS = (b"gearwatch> ", b"PIN: ", b"go on: ", b"stop -- ")
MACHINE = replace(Rig().machine, name="T\x1b[2J14 Süd")


def settings(folder, port, limit_g=10, **source):
    (folder / "pin.hash").write_text(hash_pin(PIN))
    source = {"kind": "simulator", "rate_hz": 12_800, "pace": 4} | source
    limits = {name: {"gross_rms_g": limit_g} for name in MACHINE.channel_names}
    tables = {"console": {"port": str(port)}, "baseline": {"learn": "bench"}, "limits": limits}
    return write_settings(folder, MACHINE, source=source, **tables)


def say(cable, *lines):
    answer = ""
    for line in lines:
        cable.write(line.encode() + b"\r")
        answer += cable.read_until(*PROMPTS).decode("ascii")
    assert re.fullmatch(r"[ -~\r\n]*", answer)
    assert "json" in lines[0].lower() or max(map(len, answer.splitlines())) < 80
    return answer


def json_of(cable, line):
    return json.loads(say(cable, line).splitlines()[1])


def run(folder, **options):
    cable = Cable(folder / "tty")
    with Running(settings(folder, cable.path, **options)) as monitor:
        cable.read_until(*PROMPTS)
        monitor.until(lambda line: line["captures"] > 4)
        cable.monitor, cable.state = monitor, folder / "state"
        yield cable
        assert not monitor.errors


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    yield from run(tmp_path_factory.mktemp("console"))


@pytest.fixture
def alarmed(tmp_path):
    yield from run(tmp_path, limit_g=0.1)


def test_enter_shows_the_first_screen(healthy):
    screen = say(healthy, "")
    assert "[SIMULATED] T?[2J14 Sud" in screen
    assert re.search(r"BOX +NORMAL.*GEARBOX +(LEARNING|OK).*NOW +(29|30)\.\d Hz.*TO DO", screen, re.DOTALL)


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("SENSORS", r"input +0\.\d+ .*sample_entropy +\d"),
        ("spectrum Input", r"5[67]\d\.\d +19\.0\d .*1 x mesh input/intermediate"),
        ("learning", r"Hz.*(\d+%|frozen)"),
        ("version", r"0\.1\.0.*0 frames in 0 gaps.*model +none"),
        ("events", r"start +the monitor started"),
        ("findings", "No warning"),
        ("help", "selftest"),
        ("stauts", "Did you mean status"),
        ("spectrum inpt", "Did you mean input"),
        ("!sh; cat /etc/passwd", "no command"),
        ("clock tomorrow", "YYYY-MM-DD"),
        ("reset", "No warning or alarm stands"),
        ("x" * 300, "over 68 characters"),
    ],
)
def test_reading_is_open(healthy, line, shown):
    assert re.search(shown, say(healthy, line), re.DOTALL)


def test_status_events_and_trend_come_as_json(healthy):
    healthy.monitor.until(lambda line: line["elapsed_s"] > 62)
    assert json_of(healthy, "status JSON")["instrument"] == "NORMAL"
    assert "start" in [event["kind"] for event in json_of(healthy, "events json")]
    assert json_of(healthy, "trend speed json")[0]["speed"] == pytest.approx(30, abs=0.2)
    assert "#" in say(healthy, "trend rms output 2h")


def test_the_live_view_redraws_until_a_key(healthy):
    healthy.write(b"live\r")
    views = [healthy.read_until(b"stop.\r\n") for _ in range(2)]
    assert len({re.findall(rb"capture (\d+)", view)[-1] for view in views}) == 2
    healthy.write(b"q")
    healthy.read_until(*PROMPTS)


def test_the_local_socket_has_the_same_console_and_no_network_port_is_open(healthy, gearwatch):
    answer = gearwatch("console", "--state", healthy.state, "status", "json", input="").stdout
    assert json.loads(answer)["captures"]
    assert "TO DO" in gearwatch("console", "--state", healthy.state, input="").stdout
    assert "no monitor runs" in gearwatch("console", "--state", ROOT, fails=True).stderr
    own = {os.readlink(path) for path in Path(f"/proc/{healthy.monitor.process.pid}/fd").iterdir()}  # noqa: PTH115
    tables = (table.read_text().splitlines()[1:] for table in Path("/proc/net").glob("[tu][cd]p*"))
    assert not own & {f"socket:[{row.split()[9]}]" for rows in tables for row in rows}


def test_a_script_gets_the_whole_answer_and_nothing_else(healthy, gearwatch):
    for _ in range(20):
        assert json.loads(gearwatch("console", "--state", healthy.state, "status", "json", input="").stdout)
    spectra = gearwatch("console", "--state", healthy.state, "spectrum", input="").stdout
    assert len(spectra.splitlines()) == 12 * len(MACHINE.channels) > 22
    assert "Enter" not in spectra


@pytest.mark.parametrize("words", [("statuz",), ("clock", "2030-01-01", "00:00"), ("reset",)])
def test_a_script_learns_that_its_command_was_refused(healthy, gearwatch, words):
    refused = gearwatch("console", "--state", healthy.state, *words, input="", fails=True)
    assert refused.stdout.replace("\n", " ").isprintable()


def test_noise_a_stalled_reader_and_a_pulled_cable_disturb_nothing(healthy):
    chance = random.Random(0)
    for _ in range(40):
        healthy.write(chance.randbytes(chance.choice([50, 900, 50_000])))
        healthy.read(0.01)
    healthy.write(b"\x03")
    healthy.read(1)
    for _ in range(40):
        healthy.write(b"help\r" * 10)
        time.sleep(0.1)
    healthy.pull()
    assert "console's port" in healthy.monitor.until(instrument="MAINTENANCE")["reasons"][0]
    healthy.plug()
    healthy.read_until(*PROMPTS)
    after = healthy.monitor.until(instrument="NORMAL")
    assert "TO DO" in say(healthy, "")
    assert (after["gaps"], after["lost_frames"]) == (0, 0)


def test_changes_need_the_pin_and_are_logged(alarmed):
    assert re.search(
        r"SUSPECT +input: vibration is 0\.\d+ g RMS.*ALARM, raised \d+ s ago", say(alarmed, ""), re.DOTALL
    )
    assert re.search(r"(?m)^ +[\d.]+\|.*#\r$", say(alarmed, "trend")), "the present reaches the top"
    assert "Wrong PIN" in say(alarmed, "reset", "111111")
    assert "would be learned as healthy" in say(alarmed, "relearn")
    answer = say(alarmed, "ack", PIN)
    assert "Acknowledged" in answer
    assert PIN not in answer
    assert "ALARM (acknowledged)" in say(alarmed, "status")
    assert "Nothing was changed" in say(alarmed, "reset", "")
    assert "Reset." in say(alarmed, "reset", "YES")
    assert "The self-test passed" in say(alarmed, "selftest", "yes")
    assert say(alarmed, "lock", "selftest").endswith("PIN: ")
    alarmed.write(b"\x03")
    alarmed.read_until(*PROMPTS)
    logged = [
        event["text"] for event in json_of(alarmed, "events json") if event["kind"] in ("access", "operator")
    ]
    assert logged[::-1] == [
        f"{act} on the serial console" for act in ("wrong PIN", "acknowledged", "reset", "self-test passed")
    ]


def test_forcing_warns_times_out_and_never_hides_a_real_alarm(tmp_path):
    for cable in run(tmp_path, limit_g=0.1, pace=15):
        answer = say(cable, "force alarm off", PIN, "yes")
        assert "controller may react" in answer
        assert "alarm stays on" in answer
        forced = cable.monitor.until(lambda line: line["forced"])
        assert (forced["instrument"], forced["condition"]) == ("CHECK", "ALARM")
        ended = cable.monitor.until(instrument="NORMAL", forced={})
        assert ended["elapsed_s"] - forced["elapsed_s"] == pytest.approx(60, abs=2)


def test_the_session_times_out_and_the_clock_is_set(tmp_path, monkeypatch):
    set_to = []
    monkeypatch.setattr(time, "clock_settime", lambda _, time_s: set_to.append(time_s))
    monkeypatch.setattr(dialogue, "UNLOCKED_S", 0)
    cable = Cable(tmp_path / "tty")
    with start(read_config(settings(tmp_path, cable.path))) as daemon:
        running = threading.Thread(target=daemon.run)
        running.start()
        try:
            cable.read_until(*PROMPTS)
            assert "set to 2030-03-17 17:46" in say(cable, "clock 2030-03-17 17:46", PIN)
            assert say(cable, "clock 2030-03-17 17:46").endswith("PIN: ")
        finally:
            daemon.stop()
            running.join()
    assert set_to == [pytest.approx(1_899_999_960, abs=30)]


@pytest.fixture(scope="module")
def laptop(tmp_path_factory):
    """The far end of the cable of a monitor in ALARM."""
    need_programs("socat")
    folder = tmp_path_factory.mktemp("terminals")
    box, laptop = folder / "box", folder / "laptop"
    with pexpect.spawn(f"socat -d -d pty,raw,echo=0,link={box} pty,raw,echo=0,link={laptop}") as socat:
        socat.expect("starting data transfer")
        with Running(settings(folder, box, limit_g=0.1, pace=1)) as monitor:
            monitor.until(condition="ALARM")
            yield laptop


@pytest.mark.parametrize(
    ("program", "leave"),
    [
        ("picocom -b 115200 {}", "\x01\x18"),
        ("minicom -b 115200 -D {}", "\x01x\r"),
        ("screen {} 115200", "\x01ky"),
        ("plink -serial {} -sercfg 115200,8,n,1,N", "\x03"),
    ],
    ids=["picocom", "minicom", "screen", "plink"],
)
def test_a_terminal_program_shows_it_all_on_one_screen(laptop, tmp_path, program, leave):
    need_programs(program.split()[0])
    screen = pyte.Screen(80, 24)
    stream, deadline_s = pyte.ByteStream(screen), time.monotonic() + 60
    env = os.environ | {"TERM": "vt102", "SCREENDIR": str(tmp_path), "HOME": str(tmp_path)}

    def show_until(*heads, keys=""):
        while [line.split()[0] for line in screen.display if line[:1].isalpha()][-len(heads) :] != [*heads]:
            assert time.monotonic() < deadline_s, screen.display
            try:
                stream.feed(terminal.read_nonblocking(65536, 0.5))
            except pexpect.TIMEOUT:
                terminal.send(keys)

    with pexpect.spawn(program.format(laptop), dimensions=(24, 80), env=env) as terminal:
        try:
            # Keys that come before the program has opened its port are lost.
            show_until("Locked.", "gearwatch>", keys="lock\r")
            # Ctrl-C ends plink itself.
            terminal.send("" if leave == "\x03" else "junk\x03")
            terminal.send("junk\x15SX\x7ftaus\x1b[D\x1b[Dt\r")
            show_until("BOX", "GEARBOX", "NOW", "LAST", "SUSPECT", "SUSPECT", "TO", "Enter", "gearwatch>")
        finally:
            terminal.send(leave)
            terminal.expect(pexpect.EOF)


def test_the_docs_list_every_command():
    listed = re.findall(r"`(\w+)", (ROOT / "docs/console.md").read_text(), re.MULTILINE)
    assert set(COMMANDS) <= set(listed)
