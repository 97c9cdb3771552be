import re
import subprocess
import sys

import pytest
from needs import ROOT

from edge.errors import InputError
from edge.machine import channel_rows, find_machine, read_machine, write_machine

DOCUMENTED = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/recordings.md").read_text("utf-8"), re.DOTALL)[-1]
CHANNEL = '[[channels]]\nname = "a"\nsource = 0\n'
BEARING = '[[bearings]]\nname = "b"\nshaft = "s"\n'


def mesh(driver, driven, teeth=20):
    return (
        f'[[meshes]]\ndriver = {{shaft="{driver}", teeth={teeth}}}\ndriven = {{shaft="{driven}", teeth=40}}\n'
    )


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "machine.toml").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_machine(tmp_path / "machine.toml")

    return read


def test_the_documented_machine_reads_and_writes_back(read, tmp_path):
    machine = read(DOCUMENTED)
    assert machine.shaft_ratios() == {"input": 1, "output": 18 / 27}
    write_machine(tmp_path / "copy.toml", machine)
    assert read_machine(tmp_path / "copy.toml") == machine
    assert read("\ufeff" + DOCUMENTED.replace("\n", "\r\n")) == machine


def test_speeds_follow_meshes_in_any_order_and_direction(read):
    machine = read('speed_shaft = "b"\n' + CHANNEL + mesh("c", "d") + mesh("a", "b") + mesh("b", "c"))
    assert machine.shaft_ratios() == {"a": 2, "b": 1, "c": 0.5, "d": 0.25}


def test_defect_orders_of_an_skf_6205(read):
    geometry = "elements = 9\nelement_diameter = 0.3126\npitch_diameter = 1.537\n"
    orders = read(CHANNEL + BEARING + geometry).bearings[0].defect_orders()
    found = (orders.inner, orders.outer, 2 * orders.ball, orders.cage)
    assert found == pytest.approx((5.4152, 3.5848, 4.7135, 0.39828), rel=1e-4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "missing key `channels`"),
        (CHANNEL + "g_per_unt = 2", "unknown key `g_per_unt`"),
        (CHANNEL + "g_per_unit = 0,5", "line 4"),
        (CHANNEL + "g_per_unit =\xa02", r"line 4.*'g_per_unit =\\xa02'"),
        *(
            (f"{CHANNEL}g_per_unit = {bad}", r"channels\[0\].g_per_unit")
            for bad in ("0", "nan", "inf", '"x"')
        ),
        (CHANNEL * 2, "channel name 'a' is used twice"),
        (CHANNEL + "[tachometer]\nsource = 0", "`source` 0 is used twice"),
        ("format_version = 2\nnovelty = 1\n" + CHANNEL, "newer gearwatch"),
        (CHANNEL + BEARING, "needs `orders`"),
        (CHANNEL + BEARING + "orders = {}", "empty"),
        (CHANNEL + BEARING + "elements = 9\nelement_diameter = 2\npitch_diameter = 1", "must be less"),
        (CHANNEL + mesh("a", "b"), "`speed_shaft` must name one of a, b"),
        ('speed_shaft = "z"\n' + CHANNEL + mesh("a", "b"), "no mesh links"),
        ('speed_shaft = "a"\n' + CHANNEL + mesh("a", "b") + mesh("a", "b", 21), "two different speeds"),
        (CHANNEL.encode("utf-16"), "UTF-8"),
        ("a = " + "[" * 5000, "nested"),
        ("#" * 2 * 10**6, "over 1 MB"),
    ],
    ids=lambda text: repr(text[-20:]),
)
def test_refusals_name_the_file_and_the_cause(read, text, cause):
    with pytest.raises(InputError, match=f"machine.toml: .*{cause}"):
        read(text)


def test_the_machine_beside_a_file_serves_unless_another_is_given(read, tmp_path):
    assert find_machine(tmp_path / "run.wav") is None
    machine = read(CHANNEL)
    assert find_machine(tmp_path / "run.wav") == machine
    with pytest.raises(InputError, match=r"other\.toml: No such file"):
        find_machine(tmp_path / "run.wav", tmp_path / "other.toml")


def test_channel_rows():
    assert channel_rows(("a", "b"), ("b", "a")) == [1, 0]
    with pytest.raises(InputError, match="no channel 'c', only a, b"):
        channel_rows(("a", "b"), ("c",))


def test_the_capture_process_can_do_without_numpy():
    code = "import sys, edge.machine, edge.recordings.digiducer; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
