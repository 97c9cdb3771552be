"""One network, fitted to some rows of a data set and exported as a model file."""

from dataclasses import dataclass
from importlib.metadata import version

import numpy as np
from threadpoolctl import threadpool_limits

from edge.arrays import Float32, Indices
from edge.diagnosis.evidence import OperatingPoint
from edge.diagnosis.network.inference import Network
from edge.diagnosis.network.known_answers import probe
from edge.diagnosis.network.labels import is_healthy
from edge.diagnosis.network.model_file import Array, KnownAnswers, ModelInfo, Scores, encode_metadata, seal
from training.data_checks import check_amount
from training.dataset import Dataset, Layout
from training.evaluation.splits import groupings
from training.export.graph import Graph, Steps
from training.export.quantise import add_encoders
from training.familiarity import fit_familiarity
from training.heads.dense import DenseHead, fit_elm
from training.heads.svm import SvmHead, fit_pso_svm
from training.learning import Learned, Material
from training.options import Options
from training.progress import SILENT, Progress
from training.recipes import RECIPES
from training.ssae.layers import Floats, encode

Head = DenseHead | SvmHead

_INPUT_REACH = 6.0
"""In scaled units. One wild training value must not coarsen the steps of all inputs."""


@dataclass(frozen=True, eq=False)
class Fit:
    content: bytes
    """The model file."""
    learned: Learned
    head: Head

    def float_probabilities(self, inputs: Float32) -> Floats:
        """What the network answered before it was quantised."""
        return self.head.probabilities(encode(self.learned.encoders, self.learned.scaling.apply(inputs)))


def fit_model(
    dataset: Dataset,
    rows: Indices,
    options: Options,
    progress: Progress = SILENT,
    held_out: Scores | None = None,
    learned: Learned | None = None,
) -> Fit:
    """Nothing but `rows` reaches the scaling, the weights, the int8 steps or the `unknown` limits.

    `learned`, from an earlier fit to the same rows, puts another head on the same network.
    """
    captures = dataset.captures_in(rows)
    check_amount(dataset, captures)
    present, labels = np.unique(dataset.row_labels[rows], return_inverse=True)
    material = Material(dataset.inputs[rows], labels, dataset.layout.front_end, groupings(dataset, rows))
    rng, head_rng = np.random.default_rng(options.seed).spawn(2)
    # One thread gives the same file on any number of cores, and these matrices gain little from more.
    with threadpool_limits(1):
        learned = learned or RECIPES[options.recipe].learn(material, rng, progress)
        scaled = learned.scaling.apply(material.inputs)
        head = _fit_head(options.head, learned, encode(learned.encoders, scaled), labels, head_rng)
        graph = _quantise(learned, head)
    examples = [dataset.examples[number] for number in np.unique(dataset.row_recordings[rows])]
    healthy = [example for example in examples if is_healthy(example.entry.label or "")]
    points: dict[OperatingPoint, None] = dict.fromkeys(example.point for example in healthy or examples)
    info = ModelInfo(
        written_by=f"gearwatch {version('gearwatch')}",
        recipe=options.recipe,
        head=options.head,
        seed=options.seed,
        front_end=dataset.layout.front_end,
        rate_hz=dataset.layout.rate_hz,
        channels=dataset.layout.channels,
        scaling=learned.scaling,
        labels=tuple(dataset.labels[label] for label in present),
        machine=examples[0].wiring.machine,
        simulated=any(example.wiring.simulated for example in examples),
        recordings=tuple(example.fingerprint for example in examples),
        points=tuple(points),
        least_rms_g=tuple(dataset.rms_g[captures].min(axis=0).tolist()),
        familiarity=fit_familiarity(dataset, captures, present),
        known_answers=_known_answers(Network(graph.serialise(b"")), scaled, dataset.layout),
        held_out=held_out,
    )
    return Fit(seal(graph.serialise(encode_metadata(info))), learned, head)


def _fit_head(name: str, learned: Learned, codes: Floats, labels: Indices, rng: np.random.Generator) -> Head:
    if name == "elm":
        return fit_elm(codes, labels, rng)
    if name == "pso-svm":
        return fit_pso_svm(codes, labels, rng)
    return DenseHead((), learned.top)


def _quantise(learned: Learned, head: Head) -> Graph:
    inputs = learned.calibration
    steps = Steps.spanning(max(float(inputs.min()), -_INPUT_REACH), min(float(inputs.max()), _INPUT_REACH))
    graph = Graph(inputs.shape[1], steps)
    code = add_encoders(graph, graph.input, learned.encoders, inputs)
    graph.output("probabilities", head.export(graph, code, encode(learned.encoders, inputs)))
    graph.output("code", code)
    return graph


def _known_answers(network: Network, scaled: Float32, layout: Layout) -> KnownAnswers:
    """The clearest training input of each label: near a boundary, runtimes may fairly disagree."""
    inputs = network.quantise(scaled[:: len(scaled) // 1000 + 1])
    inputs = inputs[np.unique(network.run(inputs).argmax(axis=0))]
    return KnownAnswers(
        Array.of(inputs, "|i1"),
        Array.of(network.run(inputs)),
        Array.of(probe(layout.front_end)),
        Array.of(probe(layout.signature)),
    )
