import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causynth.graph.graph import CausalGraph
from causynth.report.components import principal_scores
from causynth.report.graph_figure import boxes_of, path_of
from causynth.report.graph_layout import Layout
from causynth.report.labels import shortened, wrapped


def test_a_cause_is_drawn_just_above_its_first_effect():
    graph = CausalGraph.from_edges([("a", "b"), ("b", "c"), ("d", "c")])
    rows = Layout.of(CausalGraph.of(graph.edges, [*graph.nodes, "lone"])).rows
    assert list(map(set, rows)) == [{"a"}, {"b", "d"}, {"c"}, {"lone"}]


@given(st.sets(st.tuples(st.integers(0, 13), st.integers(1, 8)), min_size=1, max_size=40))
def test_no_edge_meets_another_node(steps):
    graph = CausalGraph.from_edges([(f"x{a}", f"x{a + step}") for a, step in sorted(steps)])
    layout = Layout.of(graph)
    boxes = boxes_of(layout, {name: [name * (1 + len(name))] for name in graph.nodes})
    for edge, route in layout.routes.items():
        curves = path_of([boxes[slot] for slot in route]).iter_bezier()
        x, y = np.vstack([curve(np.linspace(0, 1, 9)) for curve, _ in curves]).T
        for box in (boxes[name] for name in graph.nodes if name not in edge.ends):
            assert not any((abs(x - box.centre) < box.width / 2) & (box.top < y) & (y < box.bottom))


@given(st.sets(st.text("ab_", max_size=30), max_size=8), st.integers(6, 20))
def test_shortened_names_still_differ(names, length):
    assert len(set(shortened(names, length))) == len(names)


def test_names_keep_what_tells_them_apart():
    names = [f"systolic_blood_pressure_{when}" for when in ("week_12", "week_24")]
    assert shortened(names, 16) == ["systolic…week_12", "systolic…week_24"]
    assert wrapped(names[0], 16) == ["systolic_blood_", "pressure_week_12"]


def test_components_are_fitted_on_the_synthetic_rows():
    # Both columns have the standard scores −1, 0 and 1, so the first component is their sum / √2.
    synthetic = np.array([[1.0, 10], [2, 20], [3, 30]])
    real = np.array([[5.0, 50], [np.nan, 20]])
    (first, second), _ = principal_scores(real, synthetic, np.array([False, False]))
    assert np.abs(first) == pytest.approx([6 / np.sqrt(2), 0])
    assert second == pytest.approx([0, 0], abs=1e-6)
