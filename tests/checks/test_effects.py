import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from causynth import CausalGraph, combine
from causynth.analyses.effects import Question, judge_effects
from causynth.data.comparable import ComparedColumns
from causynth.graph.knowledge import Knowledge
from causynth.profiling.schema import infer_schema


def observed(seed, effect=1.0, confounding=1.0):
    rng = np.random.default_rng(seed)
    c, sex = rng.normal(size=3_000), rng.choice(["f", "m"], 3_000)
    t = rng.random(3_000) < expit(confounding * c)
    y = effect * t * np.where(sex == "f", 1.5, 0.5) + 2 * c + np.sin(2 * c) + rng.normal(size=3_000)
    return pd.DataFrame(
        {"c": c, "sex": sex, "t": t, "y": y, "cured": rng.random(3_000) < 0.3 + 0.2 * t}
    )


def effects(real, synthetic, graph=None, subgroups=(), outcome="y", **knowledge):
    schema = infer_schema(real)
    question = Question.of(schema, Knowledge(treatment="t", outcome=outcome, **knowledge), graph)
    return question.compare(*map(ComparedColumns.of(schema).matrix, (real, synthetic)), subgroups)


def test_confounding_is_removed_only_if_it_is_declared():
    real, graph = (
        observed(0),
        CausalGraph.from_edges([("c", "t"), ("c", "y"), ("t", "y"), ("y", "cured")]),
    )
    (plain,), (named,), (drawn,) = (
        effects(real, real),
        effects(real, real, covariates=["c"]),
        effects(real, real, graph),
    )
    assert (plain.method, named.method, drawn.adjusted_for) == (
        "association",
        "doubly robust",
        ["c"],
    )
    assert plain.real.low > 2
    assert named.real.low < 1 < named.real.high
    assert drawn.real == named.real


def test_a_partial_graph_without_causes_of_the_treatment_gives_an_association():
    real, edge = observed(0), [("t", "y")]
    assert effects(real, real, CausalGraph.from_edges(edge))[0].method == "association"
    assert effects(real, real, CausalGraph.from_edges(edge, nodes=real))[0].method == "difference"
    assert effects(real, real, CausalGraph.from_edges(edge), tiers=[["c"], ["t"]])[
        0
    ].adjusted_for == ["c"]


def test_covariates_narrow_a_trials_interval():
    real = observed(1, confounding=0)
    (raw,), (adjusted,) = (
        effects(real, real, randomized=True, covariates=names) for names in (None, ["c"])
    )
    assert raw.real.value == pytest.approx(np.diff(real.groupby("t")["y"].mean())[0])
    assert adjusted.real.high - adjusted.real.low < 0.6 * (raw.real.high - raw.real.low)


def test_binary_outcomes_and_subgroups():
    real = observed(2, confounding=0)
    assert effects(real, real, outcome="cured", randomized=True)[0].real.value == pytest.approx(
        0.2, abs=0.05
    )
    found = effects(real, real, subgroups=["sex"], randomized=True, covariates=["c"])
    assert {each.subgroup: each.real.value for each in found} == pytest.approx(
        {None: 1, "sex = f": 1.5, "sex = m": 0.5}, abs=0.2
    )


def test_a_lost_effect_fails():
    real = observed(3)
    assert judge_effects(effects(real, real, covariates=["c"])).verdict == "pass"
    assert judge_effects(effects(real, observed(4, effect=0), covariates=["c"])).verdict == "fail"
    assert judge_effects(effects(real, real[real["t"]], covariates=["c"])).verdict == "fail"


def test_the_finding_gives_the_comparison_that_is_furthest_off():
    rng = np.random.default_rng(5)
    real = pd.DataFrame({"t": rng.integers(0, 3, 3_000), "y": rng.normal(size=3_000)})
    found = effects(real, real.assign(y=real["y"] + 0.05 * (real["t"] == 2)), randomized=True)
    finding = judge_effects(found)
    assert (finding.verdict, "of 2 comparisons" in finding.detail) == ("pass", True)
    assert f"{found[1].synthetic.value:.4g}" in finding.detail


def test_combining_by_hand():
    # Ten times the rows gave a tenth of the variance, so the real table's is 1. The estimates agree, and add none.
    interval = combine([2.0, 2.0], [0.1**0.5] * 2, synthetic_rows=10**7, real_rows=10**6)
    assert (interval.low, interval.high) == pytest.approx((2 - 1.96, 2 + 1.96), abs=1e-3)
    assert combine([2.0], [1.0], 10**6, 10**6).high == pytest.approx(2 + 1.96 * 2**0.5, abs=1e-3)
