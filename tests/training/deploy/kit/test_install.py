"""The installer in a folder as its root, with stand-ins for the programs. tools/boot_kit.py has real ones."""

import io
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field, replace
from itertools import count
from zipfile import ZipFile

import pytest
from needs import need_programs
from running import COMMAND
from stock_card import write_stock_card

from edge.errors import InputError
from edge.setup_files import read_setup_file
from training.deploy.kit.box import install, settings
from training.deploy.kit.box.system import System
from training.deploy.kit.card import card_edits
from training.deploy.kit.contents import site_kit
from training.deploy.kit.targets import Target
from training.deploy.kit.writing import write_kit
from training.deploy.site import read_site

HERE = Target("here", f"{sys.version_info.major}.{sys.version_info.minor}", 36, "here")


class PowerCut(BaseException):
    pass


@dataclass(frozen=True)
class Box(System):
    ran: list = field(default_factory=list)
    failing: set = field(default_factory=set)

    def run(self, *command, environment=None):
        self.ran.append(line := " ".join(map(str, command)))
        if any(word in line for word in self.failing):
            raise InputError(f"`{line}` failed")
        if line == f"systemctl start {settings.SELF_TEST}":
            self.path(settings.SELF_TEST_OUTPUT).write_text("pass  sensors: fine\n")
        return ""

    def boot(self):
        self.ran.clear()
        return install.Installation(self, self.path("/boot/firmware/gearwatch")).run(at_boot=True)

    def result(self):
        return self.path("/boot/firmware/gearwatch-result.txt").read_text()

    def running(self):
        """Which kit the software is from, and which the settings."""
        software = next(self.root.glob("opt/gearwatch/lib/python*/site-packages/mark")).read_text()
        return software, self.path("/etc/gearwatch/mark").read_text()


@pytest.fixture
def box(tmp_path, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    box = Box(tmp_path / "root")
    box.write("/sys/class/tty/console/active", b"tty1\n")
    box.write("/var/lib/gearwatch/latch", b"ALARM")
    box.link("/dev/serial0", "ttyAMA0")
    box.path("/boot").mkdir()
    write_stock_card(box.path("/boot/firmware"), "kernel")
    return box


@pytest.fixture
def flash(box, site):
    def write(mark, place=None, target=HERE, **tables):
        with ZipFile(wheel := io.BytesIO(), "w") as archive:
            archive.writestr("a-1.data/purelib/mark", mark)
        kit = site_kit(read_site(site(**tables))[0], target, None, None)
        kit = replace(kit, files=kit.files | {"wheels/a.whl": wheel.getvalue(), "etc/mark": mark.encode()})
        boot = box.path("/boot/firmware")
        write_kit(place or boot, kit, {} if place else card_edits(boot, kit.manifest()))
        return (place or boot) / "gearwatch"

    return write


def test_the_first_boot_sets_the_system_up_and_the_second_does_nothing(box, flash):
    flash("one")
    cmdline = box.path("/boot/firmware/cmdline.txt")
    before = cmdline.stat()
    assert box.boot()
    assert box.result().startswith("PASS")
    assert "pass  sensors: fine" in box.result()
    assert box.running() == ("one", "one")
    assert "m gearwatch gpio" in box.path("/etc/sysusers.d/gearwatch.conf").read_text()
    assert str(box.path("/etc/systemd/system/serial-getty@ttyAMA0.service").readlink()) == "/dev/null"
    assert box.path("/etc/gearwatch/pin.hash").stat().st_mode & 0o777 == 0o640
    assert "systemd." not in cmdline.read_text()
    assert (cmdline.stat().st_ino, cmdline.stat().st_size) == (before.st_ino, before.st_size)
    assert box.boot()
    assert box.ran == []


@pytest.mark.parametrize("first", [True, False])
def test_a_cut_at_any_step_leaves_one_whole_kit_and_the_next_boot_finishes(
    box, flash, monkeypatch, tmp_path, first
):
    if not first:
        flash("old")
        box.boot()
    flash("new")
    shutil.copytree(box.root, tmp_path / "start", symlinks=True)
    for last in count():
        shutil.rmtree(box.root)
        shutil.copytree(tmp_path / "start", box.root, symlinks=True)
        steps = count()

        def cutting(real, last=last, steps=steps):
            def step(*arguments, **options):
                if next(steps) == last:
                    raise PowerCut
                return real(*arguments, **options)

            return step

        with monkeypatch.context() as patch:
            for owner, name in ((Box, "run"), (os, "fsync"), (shutil, "copyfile"), (shutil, "rmtree")):
                patch.setattr(owner, name, cutting(getattr(owner, name)))
            try:
                box.boot()
                break
            except PowerCut:
                pass
        assert first or box.running() in (("old", "old"), ("new", "new"))
        assert box.boot()
        assert box.running() == ("new", "new")
        assert box.path("/etc/systemd/system/multi-user.target.wants/gearwatch.service").exists()
        assert box.result().startswith("PASS")
        assert box.path("/var/lib/gearwatch/latch").read_bytes() == b"ALARM"
    assert last > 25


@pytest.mark.parametrize("cause", ["damaged", "--target", "trial", "newer gearwatch"])
def test_a_kit_that_cannot_run_leaves_the_old_one_running(box, flash, cause):
    flash("old")
    box.boot()
    kit = flash("new", target=replace(HERE, python="3.9") if cause == "--target" else HERE)
    box.failing.add("trial")
    if cause == "damaged":
        (kit / "etc/machine.toml").write_text("")
    if cause == "newer gearwatch":
        (kit / "kit.json").write_text('{"format_version": 2}')
    assert not box.boot()
    assert box.result().startswith("FAIL")
    assert cause in box.result()
    assert box.running() == ("old", "old")
    assert not any("stop" in line for line in box.ran)


def test_a_failed_self_test_still_starts_the_monitor_and_is_repeated_at_the_next_boot(box, flash):
    flash("one")
    box.failing.add("self-test")
    assert not box.boot()
    assert box.ran[-1] == "systemctl start gearwatch.service"
    box.failing.clear()
    assert box.boot()
    assert box.result().startswith("PASS")


def test_the_kit_on_the_card_does_not_come_back_over_a_later_one_from_a_stick(box, flash, tmp_path):
    flash("card")
    box.failing.add("self-test")
    box.boot()
    install.Installation(box, flash("stick", tmp_path / "stick")).run(at_boot=False)
    box.boot()
    assert box.running() == ("stick", "stick")


def test_a_jetsons_uart_is_freed_and_settings_made_by_hand_are_kept(box, flash, tmp_path):
    shutil.rmtree(box.path("/boot/firmware"))
    box.write("/boot/extlinux/extlinux.conf", b"LABEL a\n  APPEND rw console=ttyTHS1,115200 console=tty0\n")
    box.write("/etc/gearwatch/monitor.toml", b"mine")
    kit = flash("one", tmp_path / "stick", console={"port": "/dev/ttyTHS1"})

    def outcome():
        install.Installation(box, kit).run(at_boot=False)
        return kit.with_name("gearwatch-result.txt").read_text()

    assert "Restart, and install once more" in outcome()
    assert box.path("/boot/extlinux/extlinux.conf").read_text() == "LABEL a\n  APPEND rw console=tty0\n"
    assert box.path("/etc/systemd/system/nvgetty.service").is_symlink()
    assert box.path("/etc/gearwatch.before-kit-1/monitor.toml").read_text() == "mine"
    assert outcome().startswith("PASS")
    box.write("/sys/class/tty/console/active", b"ttyTHS1\n")
    assert "FAIL  ports: the kernel prints on ttyTHS1" in outcome()


def test_systemd_accepts_the_self_test_and_install_units(flash, tmp_path):
    need_programs("systemd-analyze")
    unit = settings.self_test_unit(read_setup_file(settings.SERVICE))
    (tmp_path / settings.SELF_TEST).write_text(unit.replace("/opt/gearwatch/bin/gearwatch", str(COMMAND)))
    for path in (tmp_path / settings.SELF_TEST, flash("one") / "gearwatch-install.service"):
        subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", path], check=True)
