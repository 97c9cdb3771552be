"""What `unknown` needs: reference signatures and distance limits, from training captures alone."""

import numpy as np

from edge.arrays import Float32, Indices
from edge.diagnosis.labels import is_healthy
from edge.diagnosis.model_file import Array, Familiarity
from edge.diagnosis.novelty import distances_db
from edge.features.front_ends import SpectrumShape
from training.dataset import Dataset

SIGNATURE = SpectrumShape(segment=256)


def fit_familiarity(dataset: Dataset, captures: Indices, present: Indices) -> Familiarity:
    signatures, recordings = dataset.signatures[captures], dataset.capture_recordings[captures]
    owners, groups = np.unique(recordings, return_inverse=True)
    references: Float32 = np.stack([signatures[groups == n].mean(axis=0) for n in range(len(owners))])
    spread = (signatures - references[groups]).std(axis=0) + 1e-3
    weights = np.sqrt(np.mean(spread**2)) / spread
    unit = 4 / 3 * float(np.median(distances_db(signatures, references[groups], weights))) + 1e-3
    return Familiarity(
        dataset.layout.signature,
        Array.of(weights),
        Array.of(references, "<f2"),
        tuple(np.searchsorted(present, dataset.recording_labels[owners]).tolist()),
        tuple(unit * (2.2 if is_healthy(dataset.labels[label]) else 8) for label in present),
    )
