import shutil
import sys
from pathlib import Path

import pytest

from edge.config import Config, SerialSettings, SimulatorSettings, read_config
from edge.machine import plain_machine
from edge.update.release import ISSUED_NAME, Release
from edge.update.slots import FAILED_STARTS, Slot, Slots, fill_slot


def release(number, **settings):
    """Each of its three files tells its number."""
    config = Config(source=SimulatorSettings(seed=number), **settings)
    return Release(config, plain_machine(number + 1), b"model %d" % number)


def number_of(choice):
    running = Release.read(choice.config)
    number = running.config.source.seed
    assert (running.machine, running.model) == (release(number).machine, release(number).model)
    return number


def install(folder, number=0, issued=100):
    files = release(number, console=SerialSettings("/dev/serial0")).files() | {ISSUED_NAME: b"%d" % issued}
    for name, content in files.items():
        (folder / name).write_bytes(content)


def offer(slots, number, **settings):
    digest = fill_slot(slots.folder / slots.spare, release(number, **settings).files())
    slots.begin_trial(Slot(slots.spare, 1000 + number, digest))


def update(slots, number, **settings):
    offer(slots, number, **settings)
    slots.keep(slots.choose().slot, "it runs")


@pytest.fixture
def boot(tmp_path):
    install(tmp_path)
    (tmp_path / "state/updates").mkdir(parents=True)
    return lambda: Slots(read_config(tmp_path / "monitor.toml"))


def disk_states(folder, work):
    """Each content that `folder` has between any two calls into C while `work` runs."""
    states = []

    def look(_frame, event, _argument):
        if event == "c_return":
            state = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
            states.extend([state] * (state not in states[-1:]))

    sys.setprofile(look)
    try:
        work()
    finally:
        sys.setprofile(None)
    return states


@pytest.mark.parametrize("old", [0, 1, 2])
def test_a_cut_at_any_write_leaves_the_old_or_the_new_release_whole(boot, old):
    for number in range(1, old + 1):
        update(boot(), number)
    slots = boot()
    states = disk_states(slots.folder, lambda: update(slots, old + 1))
    assert len(states) >= 18
    found = []
    for state in states:
        shutil.rmtree(slots.folder)
        for path, content in (state | {slots.folder / "box.txt": b""}).items():
            path.parent.mkdir(exist_ok=True, parents=True)
            path.write_bytes(content)
        choice = boot().choose()
        assert not choice.trouble
        found.append(number_of(choice))
        update(boot(), old + 2)
        assert number_of(boot().choose()) == old + 2
    assert found == sorted(found)
    assert set(found) == {old, old + 1}


def test_a_trial_that_ends_twice_without_a_word_is_given_up_and_may_be_sent_again(boot):
    update(boot(), 1)
    offer(boot(), 2)
    assert [number_of(boot().choose()) for _ in range(4)] == [2, 2, 1, 1]
    assert "update 1002 failed" in boot().record.outcome.text
    assert boot().sequence == 1001


def test_a_trial_that_cannot_be_counted_is_not_started(boot):
    offer(boot(), 1)
    (boot().folder / "record.json.new").mkdir()
    assert number_of(boot().choose()) == 0


def test_an_update_changes_neither_the_state_nor_the_way_in(boot):
    changes = {"state": "/elsewhere", "pin_file": "a", "update_key": "b", "console": SerialSettings("/dev/x")}
    update(boot(), 1, **changes)
    config, installed = boot().choose().config, boot().installed
    assert config.source.seed == 1
    assert [getattr(config, name) for name in changes] == [getattr(installed, name) for name in changes]


def test_the_same_kit_keeps_an_update_and_a_newer_kit_replaces_it_once_it_has_started(boot, tmp_path):
    update(boot(), 1)
    install(tmp_path)
    with (tmp_path / "monitor.toml").open("a") as file:
        file.write("baud = 9600  # of the console\n")
    assert number_of(boot().choose()) == 1
    install(tmp_path, issued=5000)
    assert (number_of(boot().choose()), boot().sequence) == (0, 5000)
    install(tmp_path)
    assert number_of(boot().choose()) == 1
    install(tmp_path, issued=5000)
    slots = boot()
    slots.started(slots.choose())
    assert "replace the updates" in slots.news[0]
    install(tmp_path)
    assert (number_of(boot().choose()), boot().sequence) == (0, 1001)


def test_an_update_outlives_the_installed_model(boot):
    update(boot(), 1)
    Path(boot().installed.model).unlink()
    assert number_of(boot().choose()) == 1


@pytest.mark.parametrize(
    ("name", "content", "trouble"),
    [
        ("a/model.tflite", b"model 9", "damaged"),
        ("a/monitor.toml", b"", "damaged"),
        ("record.json", b"\xff{", "cannot be read"),
        ("record.json", b'{"format_version": 2}', "newer gearwatch"),
    ],
)
def test_the_installed_files_stand_in_for_damage_and_say_so_until_the_next_update(
    boot, name, content, trouble
):
    update(boot(), 1)
    (boot().folder / name).write_bytes(content)
    choice = boot().choose()
    assert number_of(choice) == 0
    assert trouble in choice.trouble
    update(slots := boot(), 2)
    assert (number_of(slots.choose()), slots.choose().trouble) == (2, "")


def test_a_kept_update_that_no_longer_starts_is_retried_and_then_stood_in_for(boot):
    update(boot(), 1)
    instead = [boot().failed(boot().choose(), "no such port") for _ in range(FAILED_STARTS)]
    assert instead[:-1] == [None] * (FAILED_STARTS - 1)
    assert (number_of(instead[-1]), "no such port" in instead[-1].trouble) == (0, True)
    assert boot().failed(instead[-1], "that too") is None
    slots = boot()
    slots.started(choice := slots.choose())
    assert (number_of(choice), boot().record.failed_starts) == (1, 0)
