"""Estimate with llvm-mca the cycles of vector paths that cannot be timed on this machine.

Needs Debian's llvm, qemu-user and gcc-aarch64-linux-gnu, on x86-64. llvm-mca assumes that every load hits the
cache and every branch is foreseen, so real processors are slower.
"""

import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "edge/kernels/dsp_c"
FLAGS = ("-O3", "-fwrapv", "-fno-math-errno", "-fno-strict-aliasing", "-ffp-contract=off")


@dataclass(frozen=True)
class Target:
    path: str
    compiler: str
    triple: str
    cpu: str


NEON = Target("neon", "aarch64-linux-gnu-gcc", "aarch64", "cortex-a72")
TARGETS = (
    NEON,
    Target("avx2", "gcc", "x86_64", "znver3"),
    Target("avx512", "gcc", "x86_64", "skylake-avx512"),
)
# What one pass of each function's longest inner loop does.
LOOPS = {
    "sum_and_bound": "8 samples",
    "merge_runs": "3 sort stages of 8 vectors",
    "count_rows_m2": "8 rows of a block",
    "radix_4_pass": "4 complex vectors",
}
# One window's features, and then a spectrum, each between two calls of `mark`.
PROGRAM = """
#include "path_neon.c"
__attribute__((noipa)) void mark(void) {}
static float x[8704], power[513];
int main(void) {
    double features[8];
    for (size_t i = 0; i < 12 * sizeof x / sizeof *x; i++) x[i / 12] += rand() / (float)RAND_MAX - 0.5f;
    SpectrumPlan *plan = plan_spectrum(1024);
    mark();
    PATH.time_entropy((Rows){(char *)x, 1, 0, 1024, 1}, NULL, features);
    mark();
    PATH.mean_power(plan, (Rows){(char *)x, 1, 0, 8704, 1}, power);
    mark();
}
"""


def run(*command: str | Path, text: str | None = None) -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def cycles(target: Target, instructions: Sequence[str], passes: int) -> float:
    options = (f"-mtriple={target.triple}", f"-mcpu={target.cpu}", f"-iterations={passes}")
    report = run("llvm-mca", *options, "-all-views=0", "-summary-view", text="\n".join(instructions))
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / passes


def inner_loops(assembly: str, function: str) -> Iterator[list[str]]:
    """The stretches that end in a jump back to their own label, and hold no other such stretch."""
    body = re.findall(rf"^{function}[.\w]*:$(.*?)\.cfi_endproc", assembly, re.MULTILINE | re.DOTALL)[0]
    lines = [line.strip() for line in body.splitlines() if not re.match(r"\t\.|\s*(#|//|$)", line)]
    labels: dict[str, int] = {}
    for number, line in enumerate(lines):
        if line.endswith(":"):
            labels[line[:-1]] = number
        elif (start := labels.get(line.split()[-1])) is not None:
            yield [line for line in lines[start : number + 1] if not line.endswith(":")]
            labels.clear()


def report_loops(target: Target) -> None:
    assembly = run(target.compiler, *FLAGS, "-S", "-o-", SOURCES / f"path_{target.path}.c")
    print(f"{target.path} on {target.cpu}, cycles a pass")
    for function, work in LOOPS.items():
        loop = max(inner_loops(assembly, function), key=len)
        print(f"{cycles(target, loop, 100):9.1f}  {function}: {work}, {len(loop)} instructions")


def traces(folder: Path) -> list[dict[str, list[str]]]:
    """The instructions that QEMU runs between the marks, by function."""
    program, log = folder / "program", folder / "log"
    run(NEON.compiler, *FLAGS, f"-I{SOURCES}", "-static", "-xc", "-", "-lm", "-o", program, text=PROGRAM)
    run("qemu-aarch64", "-cpu", NEON.cpu, "-singlestep", "-d", "exec,nochain", "-D", log, program)
    listing = run("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", program)
    # llvm-mca follows no jumps, and charges a call 100 cycles.
    for pattern, plain in ((r"//.*", ""), (r"\w+ <.*", "."), (r"\tbl(r?)\t", r"\tb\1\t")):
        listing = re.sub(pattern, plain, listing)
    text_at = {int(address, 16): text for address, text in re.findall(r"(?m)^ +(\w+):\t(.*)", listing)}
    parts: list[dict[str, list[str]]] = [defaultdict(list)]
    for address, function in re.findall(r"\[\w+/(\w+)/.*\] (\w*)", log.read_text()):
        if function == "mark":
            parts.append(defaultdict(list))
        else:
            parts[-1][function].append(text_at[int(address, 16)])
    return parts[1:-1]


def report_traces() -> None:
    titles = ("the features of one window of noise", "the spectrum of 16 segments of 1,024")
    with tempfile.TemporaryDirectory() as folder:
        for title, trace in zip(titles, traces(Path(folder)), strict=True):
            costs = sorted(((cycles(NEON, lines, 1), name) for name, lines in trace.items()), reverse=True)
            print(f"neon on {NEON.cpu}, {title}: {sum(cost for cost, _ in costs):.0f} cycles")
            for cost, name in costs[:8]:
                print(f"{cost:9.0f}  {name}, {len(trace[name])} instructions")


if __name__ == "__main__":
    for each in TARGETS:
        report_loops(each)
    report_traces()
