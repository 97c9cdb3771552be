import hashlib
import lzma

import pytest

from edge.errors import InputError
from training.deploy.kit.libraries import daqhats_files, portaudio_packages
from training.deploy.kit.targets import TARGETS

DEB = b"!<arch>\ndebian-binary   "
DEPENDS = {
    "universe": {"libportaudio2": "libasound2 (>= 1.0.16), libc6, libjack-jackd2-0 (>= 1.9) | libjack-0.125"},
    "main": {"libjack-jackd2-0": "libopus0:any, libstdc++6", "libopus0": "libjack-jackd2-0", "libother": ""},
}


@pytest.fixture
def mirror(tmp_path):
    for component, packages in DEPENDS.items():
        stanzas = []
        for name, depends in packages.items():
            (tmp_path / f"{name}.deb").write_bytes(content := DEB + name.encode())
            sha256 = hashlib.sha256(content).hexdigest()
            stanzas.append(f"Package: {name}\nDepends: {depends}\nFilename: {name}.deb\nSHA256: {sha256}\n")
        (folder := tmp_path / f"dists/jammy/{component}/binary-arm64").mkdir(parents=True)
        (folder / "Packages.xz").write_bytes(lzma.compress("\n".join(stanzas).encode()))
    return tmp_path


def test_a_mirror_gives_portaudio_and_what_it_needs_beyond_the_stock_image(mirror):
    packages = portaudio_packages(mirror.as_uri(), TARGETS["jetpack6"])
    assert packages == {
        f"{n}.deb": DEB + n.encode() for n in ("libportaudio2", "libjack-jackd2-0", "libopus0")
    }


def test_a_damaged_package_another_distribution_and_plain_http_are_refused(mirror):
    (mirror / "libopus0.deb").write_bytes(DEB)
    for where, target, cause in (
        (mirror.as_uri(), "jetpack6", "libopus0 is damaged"),
        (mirror.as_uri(), "trixie", "top folder of a mirror"),
        ("http://", "trixie", "https://"),
    ):
        with pytest.raises(InputError, match=cause):
            portaudio_packages(where, TARGETS[target])


def test_a_folder_must_hold_portaudio_for_arm64_and_never_brings_the_c_library(tmp_path):
    with pytest.raises(InputError, match="no libportaudio2"):
        portaudio_packages(str(tmp_path), TARGETS["trixie"])
    for name in ("libportaudio2_19_arm64.deb", "libc6_2_arm64.deb"):
        (tmp_path / name).write_bytes(DEB)
    assert list(portaudio_packages(str(tmp_path), TARGETS["trixie"])) == ["libportaudio2.deb"]
    (tmp_path / "libopus0_1_armhf.deb").write_bytes(DEB)
    with pytest.raises(InputError, match="no Debian package for arm64"):
        portaudio_packages(str(tmp_path), TARGETS["trixie"])


def test_the_mcc_library_must_be_built_for_64_bit_arm(tmp_path):
    with pytest.raises(InputError, match="maker's daqhats repository"):
        daqhats_files(tmp_path)
    for name in ("daqhats", "lib/build"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "daqhats/mcc172.py").touch()
    library, header = tmp_path / "lib/build/libdaqhats.so.1.5.0.0", b"\x7fELF\x02\x01".ljust(18, b"\0")
    library.write_bytes(header + b"\x3e\x00")
    with pytest.raises(InputError, match="make -C lib"):
        daqhats_files(tmp_path)
    library.write_bytes(header + b"\xb7\x00")
    assert set(daqhats_files(tmp_path)) == {"python/daqhats/mcc172.py", "lib/libdaqhats.so.1"}
