import itertools

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import numba_dnm
from numba_dnm.rules import to_circuit


@pytest.mark.parametrize("kind", ["sonar", "circuit", "three classes", "regression"])
def test_every_condition_is_drawn_and_no_text_is_covered_or_cut(patients, kind):
    X, y = numba_dnm.datasets.load("sonar") if kind in ("sonar", "circuit") else patients
    y = np.digitize(y, [0, 1.5]) if kind == "three classes" else y
    preset = "paper" if kind == "circuit" else "tabular"
    model = numba_dnm.fit(X, y, preset=preset, random_state=0, n_jobs=1)
    rules = to_circuit(model, X, y) if kind == "circuit" else model.to_rules(X, y)
    figure = rules.plot()
    FigureCanvasAgg(figure).draw()
    texts = figure.axes[0].texts
    names = [rules.feature_names[c.column] for rule in rules.conditions for c in rule]
    first_words = [text.get_text().lstrip('("').split()[0] for text in texts]
    for name in set(names):
        assert first_words.count(name.split()[0]) == names.count(name)
    boxes = [text.get_window_extent() for text in texts]
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
