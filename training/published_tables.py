"""An experiment's outcome beside the published figures, as JSON fields and as text."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from edge.text import printable
from training.evaluation.answers import Answers, Contender, percent
from training.published import Outcome, Published, Split

CAUTION = (
    "The published figures come from other data, so a match proves no more than that the method works here.\n"
    "Shuffled windows mostly measure recognition of the recording: judge by the held-out figures."
)
_PER_CAPTURE = " *"


def fields(outcome: Outcome) -> dict[str, object]:
    dataset, held_out = outcome.dataset, outcome.held_out
    counts = np.bincount(dataset.row_labels).tolist()
    return {
        "recipe": outcome.experiment.recipe,
        "simulated": dataset.simulated,
        "channels": dataset.layout.channels,
        "recordings": len(dataset.examples),
        "records": dict(zip(dataset.labels, counts, strict=True)),
        "hold_out": held_out.hold_out if held_out else None,
        "held_out_folds": [fold.name for fold in held_out.folds] if held_out else [],
        "methods": [
            {
                "name": shuffled.name,
                "unit": "record" if shuffled.per_input else "capture",
                "held_out": _figures(held) if held else None,
                "shuffled": _figures(shuffled),
                "published": asdict(published) if published else None,
            }
            for shuffled, held, published in _lines(outcome)
        ],
    }


def _lines(outcome: Outcome) -> list[tuple[Contender, Contender | None, Published | None]]:
    held = {one.name: one for one in outcome.held_out.contenders} if outcome.held_out else {}
    published = outcome.experiment.published
    return [(one, held.get(one.name), published.get(one.name)) for one in outcome.shuffled.contenders]


def _figures(contender: Contender) -> dict[str, object]:
    answers, fault = contender.finest, contender.finest.fault
    return {
        "accuracy": answers.accuracy,
        "capture_accuracy": contender.per_capture.accuracy,
        "sensitivity": fault.sensitivity if fault else None,
        "specificity": fault.specificity if fault else None,
        "auc": fault.auc if fault else None,
        "recognition": {
            label: state.sensitivity for label, state in zip(answers.labels, answers.states, strict=True)
        },
        "confusion": answers.confusion.tolist(),
    }


def describe(outcome: Outcome) -> str:
    experiment = outcome.experiment
    tables = [_detection_table(outcome)] if experiment.pools_faults else _recognition_tables(outcome)
    lines = [
        f"{experiment.recipe}, published for {experiment.subject}",
        *_describe_data(outcome),
        *(line for table in tables for line in ("", *table)),
        "",
        "In percent of records; the SSAE is the int8 file. * In percent of 1 s captures, from other inputs.",
    ]
    return "\n".join(map(printable, lines))


def _describe_data(outcome: Outcome) -> list[str]:
    dataset, counts = outcome.dataset, np.bincount(outcome.dataset.row_labels)
    amounts = ", ".join(f"{count} {label}" for label, count in zip(dataset.labels, counts, strict=True))
    if len(set(counts)) == 1:
        amounts = f"{counts[0]} of each of {len(counts)} states"
    origin = "SIMULATED recordings" if dataset.simulated else "recordings"
    return [
        f"Ours: {len(dataset.examples)} {origin}; channels: {', '.join(dataset.layout.channels)}",
        f"Records: {amounts}. Always naming the commonest state scores {counts.max() / counts.sum():.1%}.",
        f"Held out: {_describe_split(outcome.held_out)}.",
    ]


def _describe_split(split: Split | None) -> str:
    if split is None:
        return "nothing"
    return (
        f"{split.hold_out}, {split.folds[0].name if len(split.folds) == 1 else f'{len(split.folds)} folds'}"
    )


def _name(contender: Contender) -> str:
    return contender.name + ("" if contender.per_input else _PER_CAPTURE)


def _detection_table(outcome: Outcome) -> list[str]:
    def cells(answers: Answers | None) -> list[float | None]:
        fault = answers.fault if answers else None
        rates = [fault.sensitivity, fault.specificity] if fault else [None, None]
        return [answers.accuracy if answers else None, *rates]

    rows = []
    for shuffled, held, paper in _lines(outcome):
        theirs = [paper.accuracy, paper.sensitivity, paper.specificity] if paper else [None] * 3
        captures = held.per_capture.accuracy if held else None
        values = (captures, *cells(held.finest if held else None), *cells(shuffled.finest), *theirs)
        rows.append([_name(shuffled), *(percent(value, 2) for value in values)])
    groups = ["", "held out", "held out", "", "", "shuffled", "", "", "published", "", ""]
    return _aligned([groups, ["", "captures", *["accuracy", "sens.", "spec."] * 3], *rows])


def _recognition_tables(outcome: Outcome) -> list[list[str]]:
    lines = _lines(outcome)
    overall = [["Accuracy", "held out", "shuffled", "published"]]
    for shuffled, held, paper in lines:
        values = (
            held.finest.accuracy if held else None,
            shuffled.finest.accuracy,
            paper.accuracy if paper else None,
        )
        overall.append([_name(shuffled), *(percent(value, 2) for value in values)])
    heads = [(shuffled.finest, paper) for shuffled, _, paper in lines if paper]
    states = [["Shuffled, by state (published)", *outcome.experiment.heads]]
    for number, label in enumerate(outcome.dataset.labels):
        states.append([label])
        for answers, paper in heads:
            theirs = f" ({percent(paper.recognition[label]):>5})" if label in paper.recognition else ""
            states[-1].append(percent(answers.states[number].sensitivity) + theirs)
    return [_aligned(overall), _aligned(states)]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows]
