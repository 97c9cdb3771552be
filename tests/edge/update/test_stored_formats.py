"""Files of format 1, which every later release must open. They are never written again."""

import shutil
from pathlib import Path

from edge.config import read_config
from edge.update.package import open_body, read_package, verify
from edge.update.release import Release
from edge.update.signing import read_public_key
from edge.update.slots import Slots

STORED = Path(__file__).with_name("format-1")


def test_a_signed_update():
    package = read_package(STORED / "signed.update")
    header = verify(package.head, read_public_key(STORED / "update.pub"))
    parts = open_body(header, package.body)
    assert (header.sequence, header.box, header.machine) == (1002, "0123abcd", "WT 12")
    assert (parts.config.source.seed, len(parts.machine.channels), parts.model) == (2, 3, b"model 2")


def test_a_box_that_runs_an_update(tmp_path):
    slots = Slots(read_config(shutil.copytree(STORED, tmp_path / "box") / "monitor.toml"))
    choice = slots.choose()
    running = Release.read(choice.config)
    assert (choice.trouble, choice.on_trial, slots.sequence) == ("", False, 1001)
    assert (running.config.source.seed, len(running.machine.channels), running.model) == (1, 2, b"model 1")
