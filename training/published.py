"""The two published experiments, run again with our code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from edge.diagnosis.network.labels import is_healthy
from edge.errors import InputError, naming
from edge.recordings.manifest import Entry, read_manifest
from training.dataset import Dataset, number_labels
from training.evaluation import comparisons, splits
from training.evaluation.answers import Contender
from training.evaluation.results import Evaluation, FoldResult, score_fold
from training.evaluation.splits import Fold
from training.fitting import fit_model
from training.options import HEAD_NAMES, Options
from training.pipeline import Warn, folds_for, prepare
from training.progress import SILENT, Progress
from training.recipes import RECIPES, TIME_ENTROPY
from training.simulator import gearbox
from training.simulator.data_set import Plan, write_data_set

FAULTY = "faulty"
_SVM_ROWS = 20_000
_SIMILAR_ELM = comparisons.elm(sum(TIME_ENTROPY.hidden))


@dataclass(frozen=True)
class Published:
    """Shares from 0 to 1, all on shuffled windows of the authors' own data."""

    accuracy: float
    sensitivity: float | None = None
    specificity: float | None = None
    recognition: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Experiment:
    recipe: str
    subject: str
    heads: tuple[str, ...]
    methods: tuple[comparisons.Method, ...]
    published: Mapping[str, Published]
    """By the name of a contender."""
    plan: Plan
    recordings: Mapping[str, int]
    """How many of the plan's recordings each state gets."""
    pools_faults: bool = False


@dataclass(frozen=True, eq=False)
class Split:
    hold_out: str
    folds: tuple[Fold, ...]
    contenders: tuple[Contender, ...]


@dataclass(frozen=True, eq=False)
class Outcome:
    experiment: Experiment
    dataset: Dataset
    shuffled: Split
    held_out: Split | None


def network_name(head: str) -> str:
    return f"SSAE + {head}"


def _seven_states(accuracy: float, inner_race: float) -> Published:
    return Published(
        accuracy, recognition={**dict.fromkeys(gearbox.STATES, 1.0), gearbox.INNER_RACE: inner_race}
    )


EXPERIMENTS = (
    Experiment(
        recipe="time-entropy",
        subject="a 3 MW wind turbine's bevel gear",
        heads=("softmax",),
        methods=(
            comparisons.svm(_SVM_ROWS),
            _SIMILAR_ELM,
            comparisons.elm(),
            comparisons.LINEAR,
            comparisons.PLAIN_RMS,
        ),
        published={
            network_name("softmax"): Published(0.9993, 0.9993, 0.9995),
            comparisons.svm().name: Published(0.9740, 0.9885, 0.9658),
            _SIMILAR_ELM.name: Published(0.9295, 0.9446, 0.9279),
        },
        plan=Plan(
            states=(gearbox.HEALTHY, gearbox.CRACK),
            speeds_hz=(30.0,),
            mountings=1,
            repeats=7,
            seconds=6,
            rate_hz=97_656,
            accelerometers=1,
        ),
        recordings={gearbox.HEALTHY: 13, gearbox.CRACK: 11},
        pools_faults=True,
    ),
    Experiment(
        recipe="spectrum",
        subject="a spiral bevel gear rig in seven states",
        heads=HEAD_NAMES,
        methods=comparisons.METHODS,
        published={
            network_name("softmax"): _seven_states(0.995, 0.967),
            network_name("elm"): _seven_states(0.997, 0.978),
            network_name("pso-svm"): _seven_states(1.0, 1.0),
        },
        # Four operating points, three runs of 5 s and six records a second make 360 records a state.
        plan=Plan(mountings=1, repeats=3, seconds=5),
        recordings=dict.fromkeys(gearbox.STATES, 12),
    ),
)


def simulate(experiment: Experiment, folder: Path, seed: int) -> list[Entry]:
    """As much data as the publication had, from the simulated rig."""
    entries = read_manifest(write_data_set(folder, replace(experiment.plan, seed=seed)))
    entries.sort(key=lambda entry: int(entry.cells["run"]))
    return [
        entry
        for state, count in experiment.recordings.items()
        for entry in [entry for entry in entries if entry.label == state][:count]
    ]


def run(
    experiment: Experiment,
    entries: Sequence[Entry],
    options: Options,
    progress: Progress = SILENT,
    warn: Warn = lambda _warning: None,
) -> Outcome:
    """`options` gives the channels, the seed and what to hold out."""
    options = replace(options, recipe=experiment.recipe)
    entries = _pool_faults(entries) if experiment.pools_faults else entries
    dataset = prepare(entries, options, progress.part("reading", 0, 0.1), warn)
    shuffled = replace(options, hold_out=splits.WINDOWS)
    held_out = None
    try:
        folds = folds_for(dataset, options)
        if options.hold_out == splits.RECORDINGS:
            folds = folds[: RECIPES[options.recipe].scored_folds]
        middle = 1 - 0.9 / (len(folds) + 1)
        if folds:
            held_out = _contest(experiment, dataset, folds, options, progress.part("", 0.1, middle))
    except InputError as error:
        # The published split needs no second recording, so the default must not stand in its way.
        if options.hold_out != splits.RECORDINGS:
            raise
        middle = 0.1
        warn(f"there is no held-out figure: {error}")
    folds = folds_for(dataset, shuffled)
    published = _contest(experiment, dataset, folds, shuffled, progress.part("", middle, 1))
    return Outcome(experiment, dataset, published, held_out)


def _pool_faults(entries: Sequence[Entry]) -> Sequence[Entry]:
    labels, _ = number_labels(entries)
    if len(labels) <= 2 or not any(map(is_healthy, labels)):
        return entries
    return [entry if is_healthy(entry.label or "") else replace(entry, label=FAULTY) for entry in entries]


def _contest(
    experiment: Experiment, dataset: Dataset, folds: Sequence[Fold], options: Options, progress: Progress
) -> Split:
    """All heads of a fold sit on one network, as published."""
    results: dict[str, list[FoldResult]] = {head: [] for head in experiment.heads}
    ends = np.linspace(0, 0.9, len(folds) + 1).tolist()
    for number, fold in enumerate(folds):
        learned, part = None, progress.part(fold.name, ends[number], ends[number + 1])
        for head in experiment.heads:
            with naming(fold.name):
                fit = fit_model(dataset, fold.train, replace(options, head=head), part, learned=learned)
            learned = fit.learned
            results[head].append(score_fold(dataset, fold, fit))
    networks = [
        Contender.of_network(network_name(head), Evaluation(dataset, options.hold_out, tuple(found)))
        for head, found in results.items()
    ]
    others = comparisons.compare(dataset, folds, options.seed, experiment.methods, progress.part("", 0.9, 1))
    return Split(options.hold_out or "", tuple(folds), (*networks, *others))
