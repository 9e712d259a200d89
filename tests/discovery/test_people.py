"""Discovery where a person has several rows."""

import numpy as np
import pandas as pd
import pytest

from causynth import InputError, Synthesizer, discover
from causynth.discovery.charges import Charges, design_effects

PEOPLE = 60
VISITS = 40
PERSON = np.repeat(np.arange(PEOPLE), VISITS)
TRUE_EDGES = {("height", "weight"), ("height", "volume"), ("dose", "level")}


def visits(rng):
    """Three true edges: between traits, from a trait to visits, and between visits."""

    def trait():
        return rng.normal(size=PEOPLE)[PERSON]

    def reading():
        return rng.normal(size=len(PERSON))

    height = trait()
    dose = reading()
    return pd.DataFrame(
        {
            "id": PERSON,
            "height": height,
            "weight": height + 0.7 * trait(),
            "volume": height + 0.7 * trait() + reading(),
            "dose": dose,
            "level": 0.3 * dose + trait() + reading(),
            "income": np.exp(trait()),
            "age": (50 + 12 * trait()).round(),
            "sex": rng.choice(["f", "m"], PEOPLE)[PERSON],
            "region": rng.choice(["north", "east", "south", "west"], PEOPLE)[PERSON],
        }
    )


@pytest.mark.parametrize(("method", "max_false_edges"), [("auto", 2), ("pc", 3)])
def test_visits_are_not_counted_as_people(method, max_false_edges):
    """Counting rows would join 10 to 20 of the 33 pairs that have no edge."""
    rng = np.random.default_rng(0)
    true_edges = {frozenset(pair) for pair in TRUE_EDGES}
    found = []
    for _ in range(3):
        graph = discover(visits(rng), method, person="id", stability_seconds=0)
        found.append({edge.ends for edge in graph.edges})
    assert np.median([len(true_edges - edges) for edges in found]) == 0
    assert np.median([len(edges - true_edges) for edges in found]) <= max_false_edges


def test_one_persons_graph_has_no_stability():
    dose, noise = np.random.default_rng(0).normal(size=(2, 100))
    frame = pd.DataFrame({"id": 1, "dose": dose, "level": dose + noise})
    (edge,) = discover(frame, person="id").edges
    assert edge.stability is None


def standardised(*columns):
    return [((values - values.mean()) / values.std())[:, None] for values in columns]


def test_design_effects_are_moultons():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(5_000), 9)
    trait, level = rng.normal(size=(2, 5_000))[:, person]
    reading, noise = rng.normal(size=(2, len(person)))
    effects = design_effects(standardised(trait, level + noise, reading), person)
    # The intraclass correlations are 1, ½ and 0.
    expected = np.array([[9, 5, 1], [5, 3, 1], [1, 1, 1]])
    assert effects == pytest.approx(expected, abs=0.25)


def test_people_weigh_by_their_rows():
    trait = np.array([1.0, 1, 1, 5])
    effects = design_effects(standardised(trait), np.array([0, 0, 0, 1]))
    assert effects.item() == pytest.approx((3 + 3 + 3 + 1) / 4)


def test_independent_rows_are_charged_as_by_bic():
    columns = standardised(*np.random.default_rng(0).normal(size=(2, 100)))
    charges = Charges(100, design_effects(columns, np.arange(100)), width=2)
    assert charges.of_parameter_between(0, 1) == np.log(100) / 2


def test_traits_are_charged_as_by_bic_on_the_people():
    charges = Charges(PEOPLE * VISITS, np.full((2, 2), VISITS), width=2)
    assert charges.of_parameter_between(0, 1) / VISITS == pytest.approx(np.log(PEOPLE) / 2)


def test_labels_that_may_be_names_raise_no_question():
    rng = np.random.default_rng(0)
    labels = ["Smith", "Jones", "Taylor", "Brown", "Wilson", "Davies", "Evans", "Walker"]
    codes = rng.integers(len(labels), size=400)
    frame = pd.DataFrame({"x": np.take(labels, codes), "y": codes + rng.normal(size=400)})
    with pytest.raises(InputError, match="known as names"):
        Synthesizer().fit(frame)
    [edge] = discover(frame, stability_seconds=0).edges
    assert {edge.source, edge.target} == {"x", "y"}
