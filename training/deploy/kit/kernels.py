"""The compiled kernels for 64-bit ARM, built with zig on any desktop."""

import shutil
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import edge.kernels
from edge.errors import InputError
from edge.storage.files import replace_file
from edge.update.release import digest_of
from training.deploy.kit.tools import run_module

FLAGS = ("-O3", "-g0", "-fno-math-errno", "-fno-strict-aliasing", "-ffp-contract=off", "-fvisibility=hidden")
"""As in setup.py."""
_SOURCES = Path(edge.kernels.__file__).parent
_INCLUDE = Path(__file__).with_name("include")
_CURE = "Install gearwatch again, with its training extra."


def build_kernels(cache: Path, zig_target: str = "aarch64-linux-gnu.2.28") -> dict[str, bytes]:
    """By their paths in a wheel."""
    sources = sorted(_SOURCES.glob("*.pyx"))
    if not sources:
        raise InputError(f"{_SOURCES}: the kernels' sources are missing. {_CURE}")
    inputs = [path for kind in ("pyx", "pxd", "c", "h") for path in _SOURCES.rglob(f"*.{kind}")]
    contents = {str(path): path.read_bytes() for path in (*inputs, *_INCLUDE.glob("*.h"), Path(__file__))}
    folder = cache / f"kernels-{zig_target}-{digest_of(contents)[:16]}"
    folder.mkdir(parents=True, exist_ok=True)
    built = {source: folder / f"{source.stem}.abi3.so" for source in sources}
    if missing := {source: path for source, path in built.items() if not path.exists()}:
        with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
            _copy_headers(Path(scratch) / "include")
            list(pool.map(partial(_compile, Path(scratch), zig_target), missing, missing.values()))
    return {f"edge/kernels/{path.name}": path.read_bytes() for path in built.values()}


def _copy_headers(folder: Path) -> None:
    own = Path(sysconfig.get_path("include"))
    if not (own / "Python.h").exists():
        raise InputError(f"{own}: Python's headers are missing. Install them (python3-dev on Debian).")
    shutil.copytree(own, folder, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns("pyconfig.h"))
    for header in _INCLUDE.glob("*.h"):
        shutil.copyfile(header, folder / header.name)


def _compile(scratch: Path, zig_target: str, source: Path, destination: Path) -> None:
    generated, library = scratch / f"{source.stem}.c", scratch / destination.name
    run_module("cython", "-3", source, "-o", generated, cure=_CURE)
    generated.write_bytes(b'#include "stable_abi.h"\n' + generated.read_bytes())
    options = ["-target", zig_target, "-shared", "-fPIC", "-s", "-DNDEBUG", *FLAGS]
    parts = sorted(_SOURCES.glob(f"{source.stem}_c/*.c"))
    includes = ["-I", scratch / "include", "-I", _SOURCES]
    run_module("ziglang", "cc", *options, *includes, generated, *parts, "-o", library, cure=_CURE)
    replace_file(destination, library.read_bytes())
