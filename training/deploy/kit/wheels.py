"""The wheels of a kit: gearwatch's own, and those that it depends on."""

import base64
import hashlib
import io
import sys
import tempfile
from collections.abc import Mapping
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from training.deploy.kit.targets import Target
from training.deploy.kit.tools import run_module

_PACKAGES = ("edge", "firmware_bridge", "training")
_KEPT = (".py", ".service", ".toml")
_TAG = "cp310-abi3-manylinux_2_28_aarch64"
_CURE = "Check this computer's network, and pip's and uv's settings."


def fetch_dependencies(target: Target) -> dict[str, bytes]:
    """uv chooses, because pip reads conditions such as `sys_platform` for the desktop and not the target."""
    needs = [each for each in distribution("gearwatch").requires or () if "extra ==" not in each]
    for_target = ("--python-version", target.python, "--only-binary", ":all:")
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, target.glibc_minor + 1))]
    with tempfile.TemporaryDirectory() as name:
        wanted, chosen = Path(name, "wanted.in"), Path(name, "chosen.txt")
        wanted.write_text("\n".join(needs), "utf-8")
        choose = ("pip", "compile", "-q", wanted, "-o", chosen, "--python", sys.executable, *for_target)
        run_module("uv", *choose, f"--python-platform=aarch64-manylinux_2_{target.glibc_minor}", cure=_CURE)
        download = (
            "download",
            "-q",
            "--no-deps",
            "--ignore-requires-python",
            "-r",
            chosen,
            "-d",
            name,
            *for_target,
        )
        run_module("pip", *download, *(f"--platform={tag}_aarch64" for tag in tags), cure=_CURE)
        return {path.name: path.read_bytes() for path in sorted(Path(name).glob("*.whl"))}


def own_wheel(kernels: Mapping[str, bytes]) -> dict[str, bytes]:
    """The gearwatch that runs here, with `kernels` in place of this computer's."""
    members = dict(kernels)
    for package in _PACKAGES:
        folder = Path(str(files(package)))
        for path in sorted(folder.rglob("*")):
            if path.suffix in _KEPT:
                members[path.relative_to(folder.parent).as_posix()] = path.read_bytes()
    installed = distribution("gearwatch")
    info = f"gearwatch-{installed.version}.dist-info"
    texts = {
        "METADATA": installed.read_text("METADATA") or installed.read_text("PKG-INFO"),
        "entry_points.txt": installed.read_text("entry_points.txt"),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: gearwatch\nRoot-Is-Purelib: false\nTag: {_TAG}\n",
    }
    members |= {f"{info}/{name}": (text or "").encode() for name, text in texts.items()}
    record = [f"{name},sha256={_hash(content)},{len(content)}\n" for name, content in members.items()]
    members[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED)
    return {f"gearwatch-{installed.version}-{_TAG}.whl": buffer.getvalue()}


def _hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
