import base64
import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import msgspec
import pytest

from edge.recordings.manifest import read_manifest
from training.options import Options
from training.pipeline import evaluate_model, evaluate_recipe, train_model
from training.progress import SILENT
from training.report.page import write_report
from training.simulator.data_set import Plan, write_data_set

QUICK = Options("time-entropy")
ODD_NAMES = ("<script>alert(1)</script>", r"$x_$ \frac{", '" onload="go()', "{{ 7 * 7 }}", "歯車の亀裂 &amp;")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.words, self.tables, self._cell = [], [], {}, None
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join("".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if tag == "table":
            self._rows = self.tables[dict(attributes)["id"]] = []
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("td", "th"):
            self._cell = ""

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self._rows[-1].append(self._cell.strip())
            self._cell = None

    def handle_data(self, data):
        self.words.append(data)
        if self._cell is not None:
            self._cell += data

    def numbers(self, table):
        return [[float(cell) for cell in row[1:]] for row in self.tables[table][1:]]


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    plan = Plan(("healthy", "crack", "outer-race"), (30,), (1,), mountings=1, seconds=3, rate_hz=12_800)
    return write_data_set(tmp_path_factory.mktemp("rig"), plan)


@pytest.fixture(scope="module")
def trained(gearwatch, manifest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    options = ("--recipe", "time-entropy", "--report", folder / "new" / "folder", "--json")
    fields = json.loads(gearwatch("train", manifest, "-o", folder / "m.tflite", *options).stdout)
    return fields, Page(folder / "new" / "folder" / "report.html"), folder / "m.tflite"


def test_the_page_gives_the_commands_own_figures(trained):
    fields, page, model = trained
    assert f"Held-out accuracy {fields['accuracy']:.1%}" in page.text
    confusion = page.numbers("confusion")
    assert sum(map(sum, confusion)) == fields["inputs"]
    assert sum(confusion[n][n] for n in range(3)) / fields["inputs"] == pytest.approx(fields["accuracy"])
    recognised = [row[0] / 100 for row in page.numbers("states")[:3]]
    assert recognised == pytest.approx(list(fields["recognition"].values()), abs=0.001)
    assert page.numbers("folds")[-1][1] / 100 == pytest.approx(fields["float_accuracy"], abs=0.001)
    verdicts = page.numbers("verdicts")
    assert [sum(row) for row in verdicts] == [6, 6, 6]
    assert sum(row[2] for row in verdicts) / 18 == pytest.approx(fields["unknown_rate"])
    assert f"{verdicts[1][3] + verdicts[2][3]:.0f} of 12 faulty captures" in page.text
    assert f"{model.stat().st_size / 1000:.1f} kB" in page.text
    assert re.search(r"Time per capture\d+\.\d\d ms", page.text)


def test_the_page_leads_with_held_out_figures_and_their_limits(trained):
    _, page, _ = trained
    order = ("Simulated data.", "Held-out accuracy", "Shuffled windows", "do not prove", "Confusion matrix")
    assert sorted(order, key=page.text.index) == list(order)
    methods = [row[0] for row in page.tables["baselines"][1:]]
    assert methods == ["This network, int8", "RBF SVM", "ELM (200 units)", "Linear baseline", "Plain RMS"]
    own, *others = (float(row[1]) for row in page.tables["baselines"][1:])
    assert ("not the best method" in page.text) == (max(others) > own)


def test_the_page_needs_no_other_file(trained):
    _, page, _ = trained
    sources = [
        value for _, fields in page.elements for name, value in fields.items() if name in ("src", "href")
    ]
    assert len(sources) == 2 + 2 + 3, "ROC and t-SNE, two channels' spectra, three stages of training"
    for source in sources:
        kind, _, content = source.partition(",")
        assert kind == "data:image/svg+xml;base64"
        assert ElementTree.fromstring(base64.b64decode(content)).tag.endswith("svg")


def test_a_model_scored_on_its_training_data_is_not_called_held_out(gearwatch, manifest, trained, tmp_path):
    (tmp_path / "report.html").write_text("my own notes")
    result = gearwatch("evaluate", manifest, "--model", trained[2], "--report", tmp_path, "--json")
    assert (tmp_path / "report.html").read_text() == "my own notes"
    page = Page(tmp_path / json.loads(result.stdout)["report"])
    assert "The model was trained on 6 of the recordings" in page.text
    assert "Held-out accuracy" not in page.text
    assert "baselines" not in page.tables


def test_twenty_states_and_odd_names_stay_text(trained, tmp_path):
    """The model knows none of these faults, and is tested on no healthy recording."""
    plan = Plan(("pitting",), (30,), (1,), mountings=1, repeats=17, seconds=1, rate_hz=12_800, seed=1)
    entries = read_manifest(write_data_set(tmp_path, plan))
    names = [*ODD_NAMES, *(f"fault {n}\u202e" for n in range(12))]
    renamed = msgspec.structs.replace(entries[0].machine, name="</title><b>$rig$")
    entries = [
        replace(entry, label=name, machine=renamed, load="<i>")
        for entry, name in zip(entries, names, strict=True)
    ]
    evaluation = evaluate_model(entries, trained[2].read_bytes())
    page = Page(write_report(tmp_path, QUICK, evaluation, None, SILENT))
    assert len(page.numbers("confusion")) == 20
    for name in (*ODD_NAMES, "</title><b>$rig$", "load <i>", "Advisory only"):
        assert name in page.text
    assert "\u202e" not in page.text
    assert not any(tag == "script" or "onload" in fields for tag, fields in page.elements)


def test_the_shuffled_split_gets_a_held_out_figure_before_it(manifest, tmp_path):
    entries = [entry for entry in read_manifest(manifest) if entry.label != "healthy"]
    options = replace(QUICK, head="elm", hold_out="windows")
    evaluation = evaluate_recipe(entries, options)
    page = Page(write_report(tmp_path, options, evaluation, None, SILENT))
    assert re.search(r"Held-out accuracy \d.*Shuffled windows", page.text)
    assert "Confusion matrix shuffled windows" in page.text
    assert "Any fault against healthy" not in page.text


def test_a_model_with_no_score_says_so_and_replaces_the_earlier_report(manifest, tmp_path):
    entries = [entry for entry in read_manifest(manifest) if entry.cells["run"] == "1"]
    options = replace(QUICK, hold_out=None)
    training = train_model(entries, options)
    paths = {write_report(tmp_path, options, None, training, SILENT) for _ in range(2)}
    assert paths == set(tmp_path.iterdir()) == {tmp_path / "report.html"}
    assert "There is no held-out score" in Page(*paths).text
