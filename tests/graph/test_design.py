"""One fact gives one design, whichever way it is declared."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from causynth import CausalGraph, InputError, Synthesizer, assess
from causynth.graph.declarations import Declarations
from causynth.graph.resolution import resolve_design

STUDIED = {"treatment": "t", "outcome": "y"}
WAYS = ["covariates", "tiers", "required", "graph"]


def declared(way, confounders):
    """That these columns come before the treatment, and may cause it and the outcome."""
    edges = list(product(confounders, ["t", "y"]))
    ways = {
        "covariates": {"covariates": confounders},
        "tiers": {"tiers": [confounders, ["t"], ["y"]]},
        "required": {"required": edges},
        "graph": {"graph": CausalGraph.from_edges([*edges, ("t", "y")])},
    }
    return STUDIED | ways[way]


def design_of(columns, graph=None, **declarations):
    sources = {name: [name] for name in columns}
    return resolve_design(Declarations(**declarations), graph, sources)


def confounded(seed, rows=1_500):
    """The treatment has no effect, but the practice drives both it and the outcome."""
    rng = np.random.default_rng(seed)
    practice = rng.integers(12, size=rows)
    quality = np.linspace(-1.5, 1.5, 12)[rng.permutation(12)][practice]
    treated = rng.binomial(1, expit(quality))
    outcome = 4 * quality + rng.normal(size=rows)
    return pd.DataFrame({"gp": [f"P{code}" for code in practice], "t": treated, "y": outcome})


@given(
    confounders=st.lists(st.sampled_from("abcde"), min_size=1, unique=True),
    shuffle=st.randoms(use_true_random=False),
)
def test_each_way_gives_the_same_design(confounders, shuffle):
    columns = [*confounders, "t", "y"]
    shuffle.shuffle(columns)
    for way in WAYS:
        design = design_of(columns, **declared(way, confounders))
        edges = {*product(confounders, "ty"), ("t", "y")}
        assert design.graph.directed == set(design.precedence.edges) == edges
        assert design.effect.adjustment == [name for name in columns if name in confounders]
        assert set(design.confounders) == set(confounders)
        assert design.declared_effects == {"t", "y"}
        design.placements.check("t", "t", design.graph)


def test_each_way_gives_the_same_answer():
    real = confounded(0)
    estimates = set()
    for way in WAYS:
        model = Synthesizer(**declared(way, ["gp"])).fit(real)
        treated = model.sample(4_000, do={"t": 1})["y"].mean()
        untreated = model.sample(4_000, do={"t": 0})["y"].mean()
        assert treated - untreated == pytest.approx(0, abs=0.25)
        (effect,) = assess(real, model.sample(1_500), **declared(way, ["gp"])).effects
        assert (effect.method, effect.adjusted_for) == ("doubly robust", ["gp"])
        estimates.add(effect.real.value)
    assert len(estimates) == 1


@pytest.mark.parametrize("way", WAYS)
def test_a_confounder_that_is_read_as_an_id_is_refused(way):
    real = confounded(0, rows=200).assign(gp_id=np.arange(200) * 7)
    with pytest.raises(InputError, match='"gp_id" is read as id'):
        Synthesizer(**declared(way, ["gp_id"])).fit(real)


def test_no_column_is_set_behind_an_id_in_an_earlier_tier():
    real = confounded(0, rows=200).assign(gp_id=np.arange(200) * 7)
    model = Synthesizer(tiers=[["gp", "gp_id"], ["t"], ["y"]]).fit(real)
    with pytest.raises(InputError, match='"gp_id" is read as id'):
        model.sample(5, do={"t": 1})


def test_an_id_may_stand_before_a_randomized_treatment():
    real = confounded(0, rows=200).assign(patient_id=np.arange(200))
    model = Synthesizer(tiers=[["patient_id"], ["t"]], randomized=True, **STUDIED).fit(real)
    assert set(model.sample(5, do={"t": 1})["t"]) == {1}


def graph(*edges, **keywords):
    return {"graph": CausalGraph.from_edges(edges, **keywords)}


@pytest.mark.parametrize(
    ("declarations", "adjustment"),
    [
        ({}, None),
        ({"randomized": True}, []),
        ({"covariates": []}, []),
        # Several ways at once add up.
        ({"covariates": ["a"], "tiers": [["b"], ["t"]]}, ["a", "b"]),
        ({"covariates": ["a"], "required": [("b", "t")]}, ["a", "b"]),
        # Nothing is said of what causes the treatment.
        (graph("ty"), None),
        ({"required": [("t", "y")]}, None),
        ({"tiers": [["t"], ["y"]]}, None),
        # Nothing is left that could.
        (graph("ty", nodes="ab"), []),
        ({"tiers": [["t"], ["y", "a", "b"]]}, []),
        # "b" may cause the treatment, or follow from it.
        ({"tiers": [["a"], ["t", "b"]]}, None),
        ({"tiers": [["a", "b", "t"]], "required": [("a", "t")]}, None),
        (graph("at", undirected=["bt"]), None),
        ({"tiers": [["a"], ["t", "y"]]}, ["a"]),
        # A cause of the outcome helps, unless it may be a mediator.
        (graph("at", "by", "ty"), ["a", "b"]),
        (graph("at", "tb", "by"), ["a"]),
        ({"required": [("a", "t"), ("b", "y")]}, ["a"]),
        (graph("at", "by") | {"tiers": [["t"], ["b"]]}, ["a"]),
        (graph("ty", "by") | {"randomized": True}, []),
        # What discovery found is no declaration.
        (graph("at", "ty", "by", declared=False), None),
    ],
)
def test_the_adjustment_set(declarations, adjustment):
    assert design_of("abty", **STUDIED, **declarations).effect.adjustment == adjustment


def test_an_earlier_tier_implies_no_edge_that_is_ruled_out():
    tiers = {"tiers": [["a", "b"], ["t"]], **STUDIED}
    forbidden = design_of("abty", forbidden=[("a", "t")], **tiers)
    assert forbidden.graph.directed == {("a", "y"), ("b", "t"), ("b", "y"), ("t", "y")}
    drawn = design_of("abty", **graph("ay", "ty"), **tiers)
    assert drawn.graph.directed == forbidden.graph.directed


def test_a_recoding_is_declared_through_its_source():
    sources = {"c": ["c"], "arms": ["arms"], "t": ["arms"], "y": ["y"]}
    user_graph = CausalGraph.from_edges([("c", "arms"), ("arms", "t"), ("c", "y")])
    design = resolve_design(Declarations(**STUDIED), user_graph, sources)
    assert (design.treatment, design.effect.adjustment[0]) == (["arms"], "c")


def test_a_constant_is_no_cause():
    sources = {"constant": [], "z": ["z"], "t": ["t"], "y": ["y"]}
    declarations = Declarations(required=[("constant", "t")], **STUDIED)
    assert resolve_design(declarations, None, sources).effect.adjustment is None


@pytest.mark.parametrize("way", WAYS)
def test_a_confounder_that_the_treated_groups_set(way):
    """Urban hospitals adopt the policy more often, and do better without it."""
    hospital = np.repeat(np.arange(40), 20)
    urban = hospital < 20
    adopted = np.where(urban, hospital % 4 > 0, hospital % 4 == 0)
    y = 5 * urban + np.random.default_rng(0).normal(size=800)
    real = pd.DataFrame({"hospital": hospital, "urban": urban, "t": adopted, "y": y})
    declarations = declared(way, ["urban"]) | {"categorical": ["hospital"]}
    (effect,) = assess(real, real, **declarations).effects
    assert effect.adjusted_for == ["urban"]
    assert effect.real.value == pytest.approx(0, abs=0.3)
    with pytest.raises(InputError, match='both follow exactly from "hospital"'):
        Synthesizer(**declarations).fit(real).sample(5, do={"t": True})

    inseparable = assess(real, real, covariates=["hospital"], categorical=["hospital"], **STUDIED)
    assert inseparable.effects[0].method == "association"
