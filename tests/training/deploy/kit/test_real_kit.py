"""A kit with real wheels and cross-compiled kernels, run by an ARM Python under QEMU."""

import ast
import subprocess

import arm_root
import pytest
from needs import ROOT, need_programs

from edge.recordings.audio import write_audio
from training.deploy.kit.box.manifest import read_manifest
from training.deploy.kit.box.slot import unpack_wheel
from training.deploy.kit.kernels import FLAGS
from training.deploy.kit.targets import TARGETS
from training.deploy.kit.wheels import fetch_dependencies
from training.simulator.rig import Rig


def test_a_kit_diagnoses_on_arm_with_nothing_but_its_own_wheels(gearwatch, site, card, crack_model, tmp_path):
    need_programs(*arm_root.PROGRAMS)
    boot, config = card(), site(model=str(crack_model))
    gearwatch("flash", boot, "--config", config, "--cache", tmp_path / "cache")
    kit, packages = boot / "gearwatch", tmp_path / "packages"
    wheels = read_manifest(kit).paths(kit, "wheels")
    assert all("aarch64" in wheel.name or wheel.name.endswith("any.whl") for wheel in wheels)
    python = [*arm_root.python(arm_root.build()), "-S", "-c"]

    def run(path, code):
        code = f"import sys; sys.path.insert(0, {str(path)!r}); {code}"
        done = subprocess.run([*python, code], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run(next(kit.glob("wheels/gearwatch-*.whl")), "import training.deploy.kit.box.__main__")
    for wheel in wheels:
        unpack_wheel(wheel, packages)
    write_audio(recording := config.with_name("crack.wav"), Rig(seed=99, state="crack").read(25_600), 25_600)
    said = run(
        packages,
        "from pathlib import Path; from training.deploy.kit.box.trial import trial;"
        f"trial(Path({str(kit / 'etc/monitor.toml')!r}));"
        "from edge.self_test import _kernels; print(_kernels(None));"
        "from edge.cli.main import main;"
        f"main(['diagnose', {str(crack_model)!r}, {str(recording)!r}, '--json'])",
    )
    assert "neon path matches" in said.lower()
    assert '"verdict":"crack"' in said.replace(" ", "")


@pytest.mark.parametrize("target", TARGETS)
def test_every_target_has_wheels_for_its_own_python(target):
    numpy = next(name for name in fetch_dependencies(TARGETS[target]) if name.startswith("numpy-"))
    assert f"-cp{TARGETS[target].python.replace('.', '')}-" in numpy
    assert "aarch64" in numpy


def test_the_kernels_get_the_same_flags_as_in_a_native_build():
    nodes = ast.walk(ast.parse((ROOT / "setup.py").read_text()))
    native = [
        node.value for node in nodes if isinstance(node, ast.Constant) and str(node.value).startswith("-")
    ]
    assert tuple(native) == FLAGS
