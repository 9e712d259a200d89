import numpy as np
import pytest

from causynth.graph.graph import CausalGraph
from causynth.report.components import principal_scores
from causynth.report.graph_layout import layout


def test_a_cause_is_drawn_just_above_its_first_effect():
    graph = CausalGraph.from_edges([("a", "b"), ("b", "c"), ("d", "c")])
    heights = {name: place.y for name, place in layout(graph).items()}
    assert heights == {"a": 0, "b": -1, "d": -1, "c": -2}


def test_components_are_fitted_on_the_synthetic_rows():
    # Both columns have the standard scores −1, 0 and 1, so the first component is their sum / √2.
    synthetic = np.array([[1.0, 10], [2, 20], [3, 30]])
    real = np.array([[5.0, 50], [np.nan, 20]])
    (first, second), _ = principal_scores(real, synthetic, np.array([False, False]))
    assert np.abs(first) == pytest.approx([6 / np.sqrt(2), 0])
    assert second == pytest.approx([0, 0], abs=1e-6)
