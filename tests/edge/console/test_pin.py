from pathlib import Path

import pytest

from edge.console.pin import LONGEST_WAIT_S, Gate
from edge.errors import InputError


def test_there_is_no_default_pin_and_no_short_one(tmp_path, gearwatch):
    with pytest.raises(InputError, match="no PIN is set"):
        Gate(tmp_path / "pin.hash").admits("")
    assert "6 to 32" in gearwatch("pin", tmp_path / "pin.hash", input="1234\n", fails=True).stderr
    assert not list(tmp_path.iterdir())


def test_the_pin_is_stored_hashed_and_guessing_is_slowed(tmp_path, gearwatch):
    path, now_s = tmp_path / "pin.hash", [0.0]
    gearwatch("pin", path, input="Tower-7a\n")
    assert "Tower" not in path.read_text()
    assert not path.stat().st_mode & 0o007
    gate = Gate(path, lambda: now_s[0])
    assert [gate.admits(guess) for guess in ("tower-7a", "Tower-7a", "1", "2", "3")] == [0, 1, 0, 0, 0]
    for wait_s in (5, 10, 20):
        with pytest.raises(InputError, match=f"in {wait_s} s"):
            gate.admits("Tower-7a")
        now_s[0] += wait_s
        assert not gate.admits("4")
    now_s[0] += LONGEST_WAIT_S
    assert gate.admits("Tower-7a")


def test_a_stored_hash_of_format_1_still_opens():
    gate = Gate(Path(__file__).with_name("pin-1.hash"))
    assert (gate.admits("Tower-7b"), gate.admits("Tower-7a")) == (False, True)
