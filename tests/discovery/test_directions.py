"""An edge is an arrow only on evidence, which a model that does not fit cannot give."""

import numpy as np
import pandas as pd
import pytest

from causynth import discover, read_graph, write_graph
from causynth.studies.trial import COVARIATES, simulate_trial

ROWS = 2_000

# None of these is a curve of the cause plus independent noise.
MISFITTING_EFFECTS = {
    "floor": lambda cause, noise: np.maximum(cause + noise, 0),
    "few values": lambda cause, noise: (cause + noise).round().clip(-1, 2),
    "two groups": lambda cause, noise: np.where(noise > 0, 2 * cause, 0) + noise,
    "changing spread": lambda cause, noise: cause + np.exp(-(cause**2)) * 2 * noise,
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def graph_of(**columns):
    return discover(pd.DataFrame(columns), stability_seconds=0)


@pytest.mark.parametrize("name", MISFITTING_EFFECTS)
def test_a_model_that_does_not_fit_turns_no_edge_round(name, rng):
    cause, noise = rng.normal(size=(2, ROWS))
    graph = graph_of(cause=cause, effect=MISFITTING_EFFECTS[name](cause, noise))
    assert len(graph.edges) == 1
    assert ("effect", "cause") not in graph.directed


def test_a_model_that_fits_directs_its_edge(rng):
    cause, noise = rng.normal(size=(2, ROWS))
    graph = graph_of(cause=cause, effect=np.sin(2 * cause) + 0.3 * noise)
    assert graph.directed == {("cause", "effect")}


def test_a_hidden_cause_of_all_answers_gives_edges_but_no_arrows(rng):
    attitude = rng.normal(size=ROWS)
    answers = (0.8 * attitude + rng.normal(size=(8, ROWS))).round().clip(-2, 2)
    graph = graph_of(**{f"q{number}": answer for number, answer in enumerate(answers)})
    assert len(graph.edges) >= len(answers)
    assert len(graph.directed) <= len(graph.edges) / 4


def test_a_sum_is_undirected_and_a_square_is_not(rng):
    x, y, z = rng.integers(1, 60, size=(3, 300))
    graph = graph_of(x=x, y=y, total=x + y, z=z, square=z**2)
    assert graph.directed == {("z", "square")}
    assert len(graph.undirected) == 2


def test_arrows_seldom_point_into_the_trials_age_or_sex(rng):
    """About one trial in twenty has such an arrow."""
    trials_with_one = 0
    for _ in range(6):
        graph = discover(
            simulate_trial(1_000, rng),
            treatment="treated",
            outcome="sbp_12_weeks",
            covariates=COVARIATES,
            randomized=True,
            stability_seconds=0,
        )
        assert {"age", "sbp_baseline"} in [edge.ends for edge in graph.edges]
        trials_with_one += any(effect in ("age", "sex") for _, effect in graph.directed)
    assert trials_with_one <= 2


@pytest.mark.parametrize("file", ["graph.csv", "graph.dot"])
def test_an_edge_without_evidence_is_stored_undirected(file, rng, tmp_path):
    cause, noise = rng.normal(size=(2, ROWS))
    write_graph(graph_of(cause=cause, effect=np.maximum(cause + noise, 0)), tmp_path / file)
    (edge,) = read_graph(tmp_path / file).edges
    assert not edge.directed


def test_an_indicator_of_one_level_is_undirected_and_merged_levels_are_not(rng):
    brand = pd.Series(rng.choice(["none", "p", "q", "r"], 300))
    town = pd.Series(rng.choice(["s", "t", "u", "v"], 300))
    graph = graph_of(brand=brand, smokes=brand != "none", town=town, north=town.isin(["s", "t"]))
    assert graph.directed == {("town", "north")}
    assert graph.undirected == {("brand", "smokes")}


def test_effects_that_cancel_make_no_collider_in_a_survey(rng):
    """Age raises both schooling and children, and schooling lowers children just as much."""
    age, attitude, *noise = rng.normal(size=(4, ROWS))
    schooling = age + noise[0]
    children = 2 * age - schooling + noise[1]
    answers = 0.8 * attitude + rng.normal(size=(8, ROWS))
    questions = {f"q{number}": answer for number, answer in enumerate(answers)}
    graph = graph_of(age=age, schooling=schooling, children=children, **questions)
    assert "age" not in {effect for _, effect in graph.directed}
