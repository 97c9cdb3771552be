"""What a report needs beyond the job's own result: the other split, the comparisons and the timing."""

import statistics
import time
from dataclasses import dataclass, replace

from edge.diagnosis.network.model import Model
from edge.errors import InputError
from training.dataset import Dataset, Example
from training.evaluation import splits
from training.evaluation.answers import Contender
from training.evaluation.comparisons import compare
from training.evaluation.results import Evaluation, FoldResult
from training.options import Options
from training.pipeline import Training, cross_validate, folds_for
from training.progress import Progress
from training.recipes import RECIPES

_TIMED_RUNS = 15


@dataclass(frozen=True, eq=False)
class Findings:
    dataset: Dataset
    subject: Evaluation | None
    """What the tables describe."""
    held_out: Evaluation | None
    shuffled: Evaluation | None
    obstacle: str
    """Why the data did not allow the split that the report adds."""
    network: Contender | None
    comparisons: tuple[Contender, ...]
    shown: FoldResult
    """The one network whose loss curves, size and time are shown."""
    mapped: FoldResult
    """The one whose codes are shown: the first to have been tested on the most states."""
    judge_s: float
    """For one capture."""


def gather(
    options: Options, evaluation: Evaluation | None, training: Training | None, progress: Progress
) -> Findings:
    if training:
        dataset, shown = training.dataset, training.final
    else:
        assert evaluation, "a report needs a training or an evaluation"
        dataset, shown = evaluation.dataset, max(evaluation.folds, key=lambda one: len(one.fold.test))
    other, obstacle = None, ""
    finished_model = evaluation is not None and evaluation.hold_out is None
    asked_shuffled = evaluation is not None and evaluation.hold_out == splits.WINDOWS
    if not finished_model:
        other_options = replace(options, hold_out=splits.RECORDINGS if asked_shuffled else splits.WINDOWS)
        try:
            folds = folds_for(dataset, other_options)[: RECIPES[options.recipe].scored_folds]
            other = cross_validate(dataset, folds, other_options, progress.part("", 0, 0.7))
        except InputError as error:
            obstacle = str(error)
    held_out, shuffled = (other, evaluation) if asked_shuffled else (evaluation, other)
    subject, comparisons = evaluation or other, []
    if subject and not finished_model:
        folds = [result.fold for result in subject.folds]
        comparisons = compare(dataset, folds, options.seed, progress=progress.part("", 0.7, 1))
    tested = [*(subject.folds if subject else ()), *(other.folds if other else ()), shown]
    return Findings(
        dataset=dataset,
        subject=subject,
        held_out=None if finished_model else held_out,
        shuffled=shuffled,
        obstacle=obstacle,
        network=Contender.of_network("This network, int8", subject) if subject else None,
        comparisons=tuple(comparisons),
        shown=shown,
        mapped=max(tested, key=lambda result: len(set(dataset.row_labels[result.fold.test].tolist()))),
        judge_s=_time_judging(shown.model, max(dataset.examples, key=lambda example: len(example.inputs))),
    )


def _time_judging(model: Model, example: Example) -> float:
    capture = next(example.entry.open().captures())
    times_s = []
    for _ in range(_TIMED_RUNS):
        start_s = time.perf_counter()
        model.judge(capture, example.point)
        times_s.append(time.perf_counter() - start_s)
    return statistics.median(times_s)
