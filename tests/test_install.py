"""Installs that users make, each run from outside the checkout."""

import json
import subprocess
import sys

import pytest
import scipy.io
from needs import ROOT, need


def run(*command, cwd, fails=False):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert bool(result.returncode) == fails, result.stderr
    return result


def uv(*arguments, cwd):
    return run(sys.executable, "-m", "uv", *arguments, cwd=cwd)


def environment(folder):
    uv("venv", "--python", sys.executable, folder / "venv", cwd=folder)
    return folder / "venv/bin/gearwatch"


def install(folder, requirement):
    uv("pip", "install", "--python", folder / "venv", requirement, cwd=folder)


def main_job(gearwatch, folder):
    rig = ("--states", "healthy,crack", "--mountings", "1", "--seconds", "2", "--severity", "1")
    run(gearwatch, "simulate", "rig", *rig, cwd=folder)
    run(gearwatch, "train", "rig/manifest.csv", "-o", "m.tflite", "--hold-out", "none", cwd=folder)
    return last_status(gearwatch, folder / "rig/manifest.csv", folder / "m.tflite")


def last_status(gearwatch, manifest, model):
    replay = run(gearwatch, "monitor", "--replay", manifest, "--model", model, "--json", cwd=gearwatch.parent)
    return json.loads(replay.stdout.splitlines()[-1])


@pytest.fixture
def checkout():
    need((ROOT / ".git").exists(), "a git checkout")
    return ROOT


def test_a_wheel_monitors_with_no_desktop_package_and_trains_with_the_extra(checkout, tmp_path, crack_model):
    run("git", "clone", "--quiet", checkout, "source", cwd=tmp_path)
    uv("build", "--python", sys.executable, "--out-dir", "dist", "source", cwd=tmp_path)
    (wheel,) = tmp_path.glob("dist/*.whl")
    gearwatch = environment(tmp_path)
    install(tmp_path, wheel)
    assert not list(tmp_path.glob("venv/lib/*/site-packages/scipy"))
    assert last_status(gearwatch, crack_model.with_name("manifest.csv"), crack_model)["condition"] == "ALARM"
    run(gearwatch, "init", "site", "--source", "mcc172", "--g-per-unit", "10", cwd=tmp_path)
    train = ("train", crack_model.with_name("manifest.csv"), "-o", "m.tflite")
    assert "`training` extra" in run(gearwatch, *train, cwd=tmp_path, fails=True).stderr
    scipy.io.savemat(tmp_path / "run.mat", {"x": [0.0, 1.0]})
    for command in ("inspect", "analyze"):
        assert "`training` extra" in run(gearwatch, command, "run.mat", cwd=tmp_path, fails=True).stderr
    install(tmp_path, f"{wheel}[training]")
    assert main_job(gearwatch, tmp_path)["faults"] == ["crack"]


def test_an_install_from_git_runs_the_main_job(checkout, tmp_path):
    gearwatch = environment(tmp_path)
    install(tmp_path, f"gearwatch[training] @ git+file://{checkout}")
    assert main_job(gearwatch, tmp_path)["faults"] == ["crack"]
