"""Every vector path against the definitions: natively where it runs, NEON in QEMU, AVX-512 through SIMDe."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

import arm_root
import numpy as np
import pytest
from definitions import HARD_SIGNALS, all_pairs, eight_features, welch_power
from needs import ROOT, need, need_programs

from edge.kernels import dsp

# Around the sizes of a vector, a word, a block of columns and the sorting network.
LENGTHS = (1, 2, 3, 4, 5, 9, 33, 64, 65, 126, 127, 129, 250, 251, 256, 498, 499, 513, 1024, 1025)


class Question(NamedTuple):
    about: str
    function: str
    samples: np.ndarray
    arguments: tuple
    expected: object


def count_questions(random):
    for name, make in HARD_SIGNALS.items():
        sizes = [(n, 2) for n in LENGTHS] + [(2100, 2)]
        sizes += [(int(random.integers(1, 700)), m) for m in (1, 1, 3, 3, 4, 7, 31, 33, 48, 49, 70)]
        for n, m in sizes:
            x, r = make(random, n)
            yield Question(f"{name}, n={n}, m={m}", "counts", x, (m, r), all_pairs(x, m, r))
    for _ in range(300):
        x = random.normal(size=random.integers(2, 400)).round(random.integers(1, 9))
        r = float(abs(x[0] - x[-1]))
        yield Question("r from a pair", "counts", x, (1, r), all_pairs(x, 1, r))


def other_questions(random):
    for n in LENGTHS[3:]:
        for dtype, scale, offset in (("f4", 1, 0), ("f8", 1e-90, 0), ("f8", 1e90, 0), ("f8", 1, 1e6)):
            x = (random.normal(size=n) * scale + offset).astype(dtype)
            x[1] = offset
            yield Question(f"n={n}, {scale=}, {offset=}", "features", x, (), [eight_features(x)])
    for segment in (64 << shift for shift in range(10)):
        for halves in (2, 3, 6):
            x = (random.normal(size=halves * segment // 2 + 5) + 3).astype("f4")
            yield Question(f"{segment=}, {halves=}", "spectrum", x, (segment,), welch_power(x, segment))
    for bad in (np.nan, np.inf, -np.inf):
        for position in (0, 1, 77, 130):
            x = random.normal(size=131).astype("f4")
            x[position] = bad
            for function, arguments in (("counts", (2, 0.2)), ("features", ()), ("spectrum", (64,))):
                yield Question(f"{bad} at {position}", function, x, arguments, "refused")


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    random = np.random.default_rng(0)
    questions = [*count_questions(random), *other_questions(random)]
    folder = tmp_path_factory.mktemp("questions")
    calls = json.dumps([(question.function, question.arguments) for question in questions])
    np.savez(folder / "questions.npz", *(question.samples for question in questions), calls=calls)

    def run(python, path, *package):
        script, output = ROOT / "tests/support/kernel_answers.py", folder / "answers.json"
        output.unlink(missing_ok=True)
        subprocess.run([*python, script, path, folder / "questions.npz", output, *package], check=True)
        result = json.loads(output.read_text())
        assert result["path"] == path
        for question, answer in zip(questions, result["answers"], strict=True):
            compare(question, answer)

    return run


def compare(question, answer):
    about, expected = f"{question.function}: {question.about}", question.expected
    if isinstance(expected, str):
        assert answer == expected, about
    elif question.function == "counts":
        assert tuple(answer) == expected, about
    elif question.function == "features":
        np.testing.assert_allclose(answer, expected, rtol=1e-11, err_msg=about)
    else:
        np.testing.assert_allclose(answer, expected, rtol=1e-4, atol=1e-6 * expected.mean(), err_msg=about)


@pytest.mark.parametrize("path", dsp.usable_paths())
def test_native_path(check, path):
    check([sys.executable], path)


def test_neon_on_an_emulated_cortex_a72(check):
    need_programs(*arm_root.PROGRAMS)
    check(arm_root.python(arm_root.build()), "neon")


def test_avx512_through_simde(check, tmp_path):
    need(Path("/usr/include/simde").is_dir(), "libsimde-dev")
    shutil.copytree(ROOT / "edge", tmp_path / "edge", ignore=shutil.ignore_patterns("*.so"))
    kernels = tmp_path / "edge/kernels"
    subprocess.run([sys.executable, "-m", "cython", "-3", "dsp.pyx"], cwd=kernels, check=True)
    flags = ["-DEMULATE_AVX512", "-O1", "-fno-strict-aliasing", "-Wno-psabi", "-shared", "-fPIC"]
    sources = [f"-I{sysconfig.get_path('include')}", "dsp.c", *kernels.glob("dsp_c/*.c")]
    subprocess.run(["cc", *flags, *sources, "-lm", "-o", "dsp.so"], cwd=kernels, check=True)
    check([sys.executable], "avx512", tmp_path)


def test_the_fastest_path_that_the_processor_has_is_the_default():
    need(Path("/proc/cpuinfo").exists(), "Linux")
    flags = Path("/proc/cpuinfo").read_text().split()
    offered = [
        path for path, flag in (("avx512", "avx512bw"), ("avx2", "avx2"), ("neon", "asimd")) if flag in flags
    ]
    assert dsp.usable_paths() == (*offered, "portable")
    assert dsp.path_in_use() == dsp.usable_paths()[0]


def test_an_unknown_path_is_refused():
    with pytest.raises(ValueError, match="portable"):
        dsp.use_path("mmx")
