"""The rows of a report's tables."""

from collections import Counter
from dataclasses import dataclass

from edge.diagnosis.network.labels import UNKNOWN, is_healthy
from training.evaluation.answers import Contender
from training.evaluation.results import Evaluation, FoldResult, accuracy


@dataclass(frozen=True)
class Verdicts:
    """What the box would have said of some captures. The four kinds add up to `captures`."""

    right: int
    other_fault: int
    unknown: int
    falsely_healthy: int

    @property
    def captures(self) -> int:
        return self.right + self.other_fault + self.unknown + self.falsely_healthy


@dataclass(frozen=True)
class Alarms:
    """The two mistakes that matter most, in captures."""

    missed: int
    faulty: int
    needless: int
    """Healthy captures that were called a fault."""
    doubted: int
    """Healthy captures that were called `unknown`."""
    healthy: int


@dataclass(frozen=True)
class FoldRow:
    name: str
    inputs: int
    accuracy: float
    float_accuracy: float | None
    agreement: float | None
    """The share of inputs on which int8 and float choose the same label."""


def verdicts_by_state(evaluation: Evaluation) -> list[Verdicts]:
    labels = evaluation.dataset.labels
    kinds: list[Counter[str]] = [Counter() for _ in labels]
    for number, verdict in zip(evaluation.capture_labels, evaluation.verdicts, strict=True):
        if verdict.label == labels[number]:
            kinds[number]["right"] += 1
        elif verdict.label == UNKNOWN:
            kinds[number]["unknown"] += 1
        else:
            kinds[number]["healthy" if verdict.healthy else "other"] += 1
    return [Verdicts(kind["right"], kind["other"], kind["unknown"], kind["healthy"]) for kind in kinds]


def alarms(evaluation: Evaluation) -> Alarms:
    states = list(zip(evaluation.dataset.labels, verdicts_by_state(evaluation), strict=True))
    healthy = [verdicts for label, verdicts in states if is_healthy(label)]
    faulty = [verdicts for label, verdicts in states if not is_healthy(label)]
    return Alarms(
        missed=sum(verdicts.falsely_healthy for verdicts in faulty),
        faulty=sum(verdicts.captures for verdicts in faulty),
        needless=sum(verdicts.other_fault for verdicts in healthy),
        doubted=sum(verdicts.unknown for verdicts in healthy),
        healthy=sum(verdicts.captures for verdicts in healthy),
    )


def fold_rows(evaluation: Evaluation) -> list[FoldRow]:
    """A row for each fold and, where there are several, one for all together."""
    parts = [(result.fold.name, (result,)) for result in evaluation.folds]
    if len(parts) > 1:
        return [_fold_row(name, evaluation, results) for name, results in (*parts, ("all", evaluation.folds))]
    return [_fold_row(parts[0][0], evaluation, evaluation.folds)]


def _fold_row(name: str, evaluation: Evaluation, results: tuple[FoldResult, ...]) -> FoldRow:
    part = Evaluation(evaluation.dataset, evaluation.hold_out, results)
    integers, floats, truth = part.probabilities, part.float_probabilities, part.true_labels
    return FoldRow(
        name,
        len(truth),
        accuracy(integers, truth),
        None if floats is None else accuracy(floats, truth),
        None if floats is None else accuracy(integers, floats.argmax(axis=1)),
    )


def better_than(network: Contender, comparisons: tuple[Contender, ...]) -> list[str]:
    """The methods that name more captures rightly."""
    own = network.per_capture.accuracy or 0
    return [one.name for one in comparisons if (one.per_capture.accuracy or 0) > own]
