"""What the charts show: the map of the codes, and an example spectrum of each state."""

from dataclasses import dataclass

import numpy as np
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from edge.arrays import Float32
from edge.diagnosis.network.labels import is_healthy
from edge.diagnosis.network.model import samples_for
from edge.diagnosis.network.novelty import same_point
from edge.features.spectra import mean_power_spectrum
from training.dataset import Dataset, Example
from training.evaluation.results import FoldResult
from training.evaluation.splits import sample_by_label
from training.report import figures

_MOST_CODES = 400
_LEAST_CODES = 6
_SEGMENT = 1024


@dataclass(frozen=True)
class Spectra:
    examples: dict[int, Example]
    """By state."""
    charts: dict[str, str]
    """By channel."""
    over_healthy: bool


def code_map(dataset: Dataset, result: FoldResult, seed: int) -> str | None:
    rng, states = np.random.default_rng(seed), dataset.row_labels[result.fold.test]
    rows = sample_by_label(states, _MOST_CODES, rng)
    if len(rows) < _LEAST_CODES:
        return None
    # Many int8 codes are equal, and t-SNE divides by their distances.
    codes = result.codes[rows] + rng.normal(0, 1e-3, result.codes[rows].shape)
    with threadpool_limits(1):
        tsne = TSNE(perplexity=min(30, len(rows) / 4), max_iter=500, init="random", random_state=seed)
        return figures.code_map(tsne.fit_transform(codes), states[rows])


def spectra(dataset: Dataset) -> Spectra:
    """From recordings at one operating point as far as possible, so that what differs is the state."""
    point, examples = dataset.examples[0].point, {}
    for state in np.unique(dataset.recording_labels).tolist():
        own = [dataset.examples[number] for number in np.flatnonzero(dataset.recording_labels == state)]
        examples[state] = max(own, key=lambda one: (one.point == point, same_point(one.point, point)))
    levels_db = [_levels_db(dataset, example) for example in examples.values()]
    healthy = next((row for row, state in enumerate(examples) if is_healthy(dataset.labels[state])), None)
    frequencies_hz = np.arange(1.0, _SEGMENT // 2 + 1) * (dataset.layout.rate_hz / _SEGMENT)
    charts = {
        name: figures.spectra(frequencies_hz, [one[row] for one in levels_db], list(examples), healthy)
        for row, name in enumerate(dataset.layout.channels)
    }
    return Spectra(examples, charts, healthy is not None)


def _levels_db(dataset: Dataset, example: Example) -> Float32:
    capture = next(example.entry.open().captures())
    samples_g = samples_for(capture, dataset.layout.channels, dataset.layout.rate_hz, _SEGMENT)
    levels_db: Float32 = 10 * np.log10(np.maximum(mean_power_spectrum(samples_g, _SEGMENT)[:, 1:], 1e-20))
    return levels_db
