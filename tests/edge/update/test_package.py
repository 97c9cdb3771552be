import struct

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from edge.config import Config, SimulatorSettings
from edge.errors import InputError
from edge.machine import plain_machine
from edge.update.package import MOST_BYTES, Parts, open_body, read_package, sign, verify
from edge.update.release import Release

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
SETTINGS = Config(source=SimulatorSettings(seed=4))
PARTS = Parts(SETTINGS, plain_machine(2), b"a model")
PACKAGE = sign(PARTS, KEY, 7, "0123abcd", "WT 12")


def opened(head, body):
    return open_body(verify(head, KEY.public_key()), body)


def test_a_file_gives_back_what_was_signed(tmp_path):
    (tmp_path / "update").write_bytes(PACKAGE.head + PACKAGE.body)
    package = read_package(tmp_path / "update")
    assert opened(package.head, package.body) == PARTS
    assert (package.header.sequence, package.header.box, package.header.machine) == (7, "0123abcd", "WT 12")


def test_no_changed_bit_and_no_shortened_update_is_accepted():
    whole, split = PACKAGE.head + PACKAGE.body, len(PACKAGE.head)
    for at in range(len(whole)):
        for damaged in (whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :], whole[:at]):
            with pytest.raises(InputError):
                opened(damaged[:split], damaged[split:])


def test_another_key_or_no_signature_is_refused():
    other = sign(PARTS, Ed25519PrivateKey.generate(), 7, None, "")
    for head in (other.head, PACKAGE.head[:-64] + bytes(64), PACKAGE.head[:-64]):
        with pytest.raises(InputError, match="not signed with this box's key"):
            verify(head, KEY.public_key())


@given(st.integers(0, len(PACKAGE.head)), st.binary(max_size=300))
def test_any_other_file_gets_a_message(tmp_path_factory, kept, rest):
    path = tmp_path_factory.getbasetemp() / "not-an-update"
    path.write_bytes(PACKAGE.head[:kept] + rest)
    with pytest.raises(InputError, match="not-an-update"):
        read_package(path)


def test_a_newer_format_and_an_oversized_model_are_named():
    with pytest.raises(InputError, match="format 2 needs a newer gearwatch"):
        verify(PACKAGE.head[:8] + struct.pack("<H", 2) + PACKAGE.head[10:], KEY.public_key())
    with pytest.raises(InputError, match="32 MB at most"):
        sign(Parts(model=bytes(MOST_BYTES)), KEY, 1, None, "")


def test_what_an_update_leaves_out_stays_but_settings_without_a_model_remove_it():
    with_model = SETTINGS.changed(model="model.tflite")
    running = Release(with_model, plain_machine(1), b"old")
    assert Parts(model=b"new").applied_to(running) == Release(with_model, plain_machine(1), b"new")
    assert Parts(machine=plain_machine(2)).applied_to(running) == Release(
        with_model, plain_machine(2), b"old"
    )
    assert Parts(config=with_model).applied_to(running).model == b"old"
    assert Parts(config=SETTINGS).applied_to(running) == Release(SETTINGS, plain_machine(1), None)
