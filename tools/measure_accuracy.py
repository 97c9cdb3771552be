"""Rerun the tables of docs/accuracy.md: each figure is the int8 file's, as the mean of several seeds.

python tools/measure_accuracy.py ../shared/data [TABLE...] [--seeds N]
"""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from edge.diagnosis.network.labels import UNKNOWN, is_healthy
from edge.recordings.manifest import read_manifest
from training.dataset import Dataset
from training.evaluation.results import Evaluation, score_fold
from training.evaluation.splits import Fold, by_column
from training.fitting import fit_model
from training.options import HEAD_NAMES, Options
from training.pipeline import cross_validate, folds_for, prepare
from training.simulator.data_set import Plan, write_data_set

PHM = ("phm-spur", "phm-helical")


def real(data: Path, name: str, options: Options, manifest: str = "manifest.csv") -> Dataset:
    return prepare(read_manifest(data / name / manifest), options)


def simulated(options: Options, plan: Plan) -> Dataset:
    with tempfile.TemporaryDirectory() as folder:
        return prepare(read_manifest(write_data_set(Path(folder), plan)), options)


def summary(evaluations: Sequence[Evaluation]) -> str:
    scores = [evaluation.scores for evaluation in evaluations]
    each = ", ".join(f"{100 * score.accuracy:.2f}" for score in scores)
    int8, in_float, unknown = 100 * np.mean(
        [(s.accuracy, s.float_accuracy or 0, s.unknown_rate) for s in scores], 0
    )
    return f"{int8:.2f} ({each}), float {in_float:.2f}, unknown {unknown:.1f}"


def held_out(dataset: Dataset, options: Options, seeds: range) -> list[Evaluation]:
    runs = [replace(options, seed=seed) for seed in seeds]
    return [cross_validate(dataset, folds_for(dataset, run), run) for run in runs]


def robust(data: Path, seeds: range) -> Iterator[str]:
    for name in PHM:
        dataset = real(data, name, Options())
        for column in ("run", "speed_hz", "load"):
            yield f"{name}, {column}: {summary(held_out(dataset, Options(hold_out=column), seeds))}"


def robust_simulated(_data: Path, seeds: range) -> Iterator[str]:
    for severity in (0.7, 0.3):
        dataset = simulated(Options(), Plan(severity=severity))
        for column in ("run", "speed_hz", "load", "mounting"):
            evaluations = held_out(dataset, Options(hold_out=column), seeds)
            yield f"simulated at severity {severity}, {column}: {summary(evaluations)}"


def time_entropy(data: Path, seeds: range) -> Iterator[str]:
    options = Options("time-entropy", channels=("output",), hold_out="run")
    evaluations = held_out(real(data, "phm-helical", options, "two-class.csv"), options, seeds)
    yield f"two-class, run: {summary(evaluations)}"
    curves = [curve for each in evaluations for result in each.folds for curve in result.curves]
    least = min(curve.explained for curve in curves if curve.explained is not None)
    yield f"each pretrained layer reconstructs at least {least:.0%} of its input's variance"


def spectrum_heads(dataset: Dataset, seeds: range) -> dict[str, list[Evaluation]]:
    by_head: dict[str, list[Evaluation]] = {head: [] for head in HEAD_NAMES}
    for seed in seeds:
        options, learned = Options("spectrum", seed=seed, hold_out="windows"), None
        (fold,) = folds_for(dataset, options)
        for head, evaluations in by_head.items():
            fit = fit_model(dataset, fold.train, replace(options, head=head), learned=learned)
            learned = fit.learned
            evaluations.append(Evaluation(dataset, "windows", (score_fold(dataset, fold, fit),)))
    return by_head


def spectrum(data: Path, seeds: range) -> Iterator[str]:
    options = Options("spectrum")
    for name, dataset in (
        ("phm-spur", real(data, "phm-spur", options)),
        ("simulated", simulated(options, Plan())),
    ):
        for head, evaluations in spectrum_heads(dataset, seeds).items():
            yield f"{name}, shuffled, {head}: {summary(evaluations)}"


def count_verdicts(dataset: Dataset, fault: int, seed: int) -> Counter[str]:
    """Train on one run without `fault`. Test on all of that fault, and on the rest of the other run."""
    counts: Counter[str] = Counter()
    left_out = np.flatnonzero(dataset.row_labels == fault)
    for run in by_column(dataset, "run"):
        fold = Fold(run.name, np.setdiff1d(run.train, left_out), np.union1d(run.test, left_out))
        evaluation = cross_validate(dataset, [fold], Options(seed=seed))
        for label, verdict in zip(evaluation.capture_labels, evaluation.verdicts, strict=True):
            side = "left out" if label == fault else "known"
            kind = "healthy" if verdict.healthy else UNKNOWN if verdict.label == UNKNOWN else "named"
            counts.update((side, f"{side} {kind}"))
    return counts


def unknown(data: Path, seeds: range) -> Iterator[str]:
    datasets = {name: real(data, name, Options()) for name in PHM}
    for name, dataset in {**datasets, "simulated": simulated(Options(), Plan())}.items():
        faults = [number for number, label in enumerate(dataset.labels) if not is_healthy(label)]
        by_fault = [
            sum((count_verdicts(dataset, fault, seed) for seed in seeds), Counter[str]()) for fault in faults
        ]
        counts = sum(by_fault, Counter[str]())
        healthy, unfamiliar, named = (
            counts[f"left out {kind}"] / counts["left out"] for kind in ("healthy", UNKNOWN, "named")
        )
        worst = max(each["left out healthy"] / each["left out"] for each in by_fault)
        yield (
            f"{name}: of the left-out captures {healthy:.2%} healthy (worst fault {worst:.2%}), "
            f"{unfamiliar:.1%} unknown, {named:.1%} under another name; "
            f"of the known states {counts['known unknown'] / counts['known']:.2%} unknown"
        )


TABLES: dict[str, Callable[[Path, range], Iterator[str]]] = {
    "time-entropy": time_entropy,
    "robust": robust,
    "robust-simulated": robust_simulated,
    "unknown": unknown,
    "spectrum": spectrum,
}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("tables", type=click.Choice(list(TABLES)), nargs=-1)
@click.option("--seeds", default=3)
def main(data: Path, tables: tuple[str, ...], seeds: int) -> None:
    for table in tables or TABLES:
        click.echo(table)
        for line in TABLES[table](data, range(seeds)):
            click.echo(f"  {line}")


if __name__ == "__main__":
    main()
