"""Build a 64-bit ARM root with Debian's Python, gearwatch and its base dependencies, for QEMU.

    python tools/arm_root.py                  # prints the root's path
    python tools/arm_root.py -c "import edge" # runs its Python on an emulated Cortex-A72

Needs Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross, but not root. Downloads are kept in
.cache/arm; gearwatch itself is brought up to date on every call.
"""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

PROJECT = Path(__file__).resolve().parents[1]
CACHE = PROJECT / ".cache" / "arm"
COMPILER = "aarch64-linux-gnu-gcc"
PROGRAMS = ("qemu-aarch64", COMPILER, "apt-get", "dpkg")
# LiteRT crashes unless /proc/cpuinfo describes ARM cores. These are a Raspberry Pi 4's.
_CORE = """processor\t: {}
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""


def build() -> Path:
    root, built_for = CACHE / "root", CACHE / "dependencies.json"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        project = msgspec.toml.decode((PROJECT / "pyproject.toml").read_bytes())["project"]
        dependencies = msgspec.json.encode(project["dependencies"])
        if not built_for.exists() or built_for.read_bytes() != dependencies:
            built_for.unlink(missing_ok=True)
            _install_python(root)
            built_for.write_bytes(dependencies)
        _install_gearwatch(root)
    return root


def python(root: Path) -> list[str]:
    """The command that runs the root's Python. It ignores the host's settings and the current folder."""
    return ["qemu-aarch64", "-cpu", "cortex-a72", "-L", str(root), str(root / "usr/bin/python3"), "-I"]


def site_packages(root: Path) -> Path:
    return root / f"usr/local/lib/python{_version(root)}/dist-packages"


def unpack_debian(packages: Sequence[str], into: Path) -> None:
    """Unpack arm64 packages and all that they depend on, from the host's Debian release."""
    with tempfile.TemporaryDirectory() as folder:
        state = Path(folder)
        for name in ("lists/partial", "archives/partial"):
            (state / name).mkdir(parents=True)
        (state / "status").touch()
        settings = {
            "APT::Architecture": "arm64",
            "APT::Architectures": "arm64",
            "APT::Sandbox::User": "root",
            "Dir::State": state,
            "Dir::State::status": state / "status",
            "Dir::Cache": state,
        }
        apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
        _run(*apt, "update")
        _run(*apt, "install", "-y", "--download-only", "--no-install-recommends", *packages)
        into.mkdir(parents=True, exist_ok=True)
        for package in sorted(state.glob("archives/*.deb")):
            _run("dpkg", "-x", package, into)


def _install_python(root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    unpack_debian(["python3", "libpython3-dev", "libstdc++6"], root)
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text("".join(map(_CORE.format, range(4))))
    platform = ["--python-platform", "aarch64-manylinux_2_36", "--python-version", _version(root)]
    install = ["pip", "install", "-q", "--only-binary", ":all:", "--target", site_packages(root)]
    _run(sys.executable, "-m", "uv", *install, "--python", sys.executable, *platform, "-r", "pyproject.toml")


def _install_gearwatch(root: Path) -> None:
    version = _version(root)
    environment = {
        "CC": COMPILER,
        "LDSHARED": f"{COMPILER} -shared",
        "CFLAGS": f"-I{root}/usr/include/python{version} -idirafter {root}/usr/include",
        "SETUPTOOLS_EXT_SUFFIX": f".cpython-{version.replace('.', '')}-aarch64-linux-gnu.so",
    }
    site, leave_out = site_packages(root), shutil.ignore_patterns("*.so", "__pycache__")
    for package in ("edge", "firmware_bridge"):
        shutil.copytree(PROJECT / package, site / package, ignore=leave_out, dirs_exist_ok=True)
    command = ["setup.py", "-q", "build_ext", "--build-lib", site, "--build-temp", CACHE / "objects"]
    _run(sys.executable, *command, environment=environment)


def _version(root: Path) -> str:
    return (root / "usr/bin/python3").readlink().name.removeprefix("python")


def _run(*command: object, environment: Mapping[str, str] | None = None) -> None:
    # Standard output is kept for the root's path.
    merged = {**os.environ, **(environment or {})}
    subprocess.run(list(map(str, command)), check=True, cwd=PROJECT, env=merged, stdout=sys.__stderr__)


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(subprocess.call([*python(build()), *sys.argv[1:]]))
    print(build())
