"""Set up .venv, then run the tests or a gearwatch command in it. Needs only Python and a C compiler.

python3 tools/run.py demo        any gearwatch command, with its arguments
python3 tools/run.py test        pytest, with its arguments
python3 tools/run.py lint        ruff, mypy and import-linter (Python 3.11 or later)
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
# Many tests wait on real time, so one worker more than cores is quicker.
PYTEST = ["pytest", "-n", str(min((os.cpu_count() or 1) + 1, 8)), "--dist", "loadfile"]
LINTERS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])


def install(extras: str) -> None:
    """Again only when the dependencies or the kernels have changed."""
    kernels = (path for path in (ROOT / "edge/kernels").rglob("*") if path.suffix in (".pyx", ".c", ".h"))
    sources = [ROOT / "pyproject.toml", ROOT / "setup.py", *sorted(kernels)]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    stamp = VENV / f"installed-{extras}"
    if stamp.exists() and stamp.read_text() == digest:
        return
    print(f"Installing gearwatch[{extras}] into {VENV}", file=sys.stderr)
    if not (VENV / "pyvenv.cfg").exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    run(["python", "-m", "pip", "install", "--quiet", "--editable", f".[{extras}]"], ROOT)
    stamp.write_text(digest)


def run(command: list[str], folder: Path | None = None) -> None:
    if status := subprocess.call([BIN / command[0], *command[1:]], cwd=folder):
        sys.exit(status)


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["test"]:
        install("test,lint")
        run([*PYTEST, *arguments[1:]], ROOT)
    elif arguments == ["lint"]:
        install("test,lint")
        for linter in LINTERS:
            run(linter, ROOT)
    else:
        install("training")
        run(["gearwatch", *arguments])


if __name__ == "__main__":
    main(sys.argv[1:])
