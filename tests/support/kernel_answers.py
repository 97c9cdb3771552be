"""Answer the questions in a file on one vector path: PATH QUESTIONS ANSWERS [PACKAGE_FOLDER].

It is a script so that it can run in another build, or on another processor.
"""

import json
import sys
from pathlib import Path

import numpy as np

path, questions_file, answers_file, *sys.path[:0] = sys.argv[1:]

from edge.errors import InputError  # noqa: E402
from edge.features.spectra import mean_power_spectrum  # noqa: E402
from edge.features.time_entropy import match_counts, time_entropy_features  # noqa: E402
from edge.kernels import dsp  # noqa: E402

FUNCTIONS = {"counts": match_counts, "features": time_entropy_features, "spectrum": mean_power_spectrum}


def answer(function, samples, arguments):
    try:
        return np.asarray(FUNCTIONS[function](samples, *arguments)).tolist()
    except InputError:
        return "refused"


dsp.use_path(path)
with np.load(questions_file) as arrays:
    calls = json.loads(arrays["calls"].item())
    answers = [answer(name, arrays[f"arr_{n}"], arguments) for n, (name, arguments) in enumerate(calls)]
Path(answers_file).write_text(json.dumps({"path": dsp.path_in_use(), "answers": answers}))
