"""The score against answers that can be worked out by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import chi2_contingency

from causynth.data.dataset import Dataset
from causynth.data.settings import TableSettings
from causynth.discovery.node_sets import EMPTY, members, set_of
from causynth.discovery.score import GraphScore
from causynth.discovery.table import NodeTable
from causynth.profiling.schema import infer_schema

ROWS = 2_000
CHARGE = np.log(ROWS) / 2
"""Of one parameter. A table of up to four columns has no further charge for an edge."""


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def score_of(**columns):
    frame = pd.DataFrame(columns)
    dataset = Dataset.of_synthetic(frame, infer_schema(frame, TableSettings()))
    return GraphScore(NodeTable.of(dataset))


def nodes(score, names):
    return set_of(score.names.index(name) for name in names)


def gain(score, child, parent, given=()):
    node = score.names.index(child)
    without = score.cost(node, nodes(score, given))
    return without - score.cost(node, nodes(score, [*given, parent]))


def noisy_copy(labels, kept_share, rng):
    return np.where(rng.random(ROWS) < kept_share, labels, rng.permutation(labels))


@pytest.mark.parametrize("slope", [0.3, 1, 3])
def test_a_linear_gaussian_parent_gains_its_log_likelihood_ratio_both_ways(rng, slope):
    x, noise = rng.normal(size=(2, ROWS))
    y = slope * x + noise
    r_squared = np.corrcoef(x, y)[0, 1] ** 2
    expected = -ROWS / 2 * np.log(1 - r_squared) - CHARGE
    score = score_of(x=x, y=y)
    # The lone extremes that the schema pulls in take a little from a strong relation.
    assert gain(score, "y", "x") == pytest.approx(expected, rel=0.02, abs=2)
    assert gain(score, "x", "y") == pytest.approx(expected, rel=0.02, abs=2)


def test_a_category_gains_half_of_g_squared_both_ways(rng):
    x = rng.choice(["a", "b", "c"], ROWS)
    y = noisy_copy(x, 0.4, rng)
    test = chi2_contingency(pd.crosstab(x, y), lambda_="log-likelihood")
    expected = test.statistic / 2 - test.dof * CHARGE
    score = score_of(x=x, y=y)
    # BDeu's charge is BIC's only up to a constant.
    assert gain(score, "y", "x") == pytest.approx(expected, abs=test.dof)
    assert gain(score, "x", "y") == pytest.approx(gain(score, "y", "x"))


def test_an_independent_column_does_not_repay_its_charge(rng):
    score = score_of(
        number=rng.normal(size=ROWS),
        skewed=rng.gamma(4, size=ROWS),
        label=rng.choice(["a", "b", "c"], ROWS),
        flag=rng.random(ROWS) < 0.3,
    )
    gains = [gain(score, a, b) for a in score.names for b in score.names if a != b]
    # One edge in about 200 repays its charge by chance, but not by as much again.
    assert np.median(gains) < -CHARGE / 2
    assert max(gains) < CHARGE


def test_a_cause_gains_nothing_beside_its_mediator(rng):
    cause, mediator, effect = rng.normal(size=(3, ROWS)).cumsum(axis=0)
    score = score_of(cause=cause, mediator=mediator, effect=effect)
    assert gain(score, "effect", "cause") > 50 * CHARGE
    assert gain(score, "effect", "cause", given=["mediator"]) < CHARGE


def test_costs_do_not_depend_on_units(rng):
    x = rng.normal(size=ROWS)
    y = np.exp(np.sin(x) + rng.normal(0, 0.3, ROWS))
    ill = rng.random(ROWS) < expit(x)
    score = score_of(x=x, y=y, ill=ill)
    rescaled = score_of(x=1e4 * x + 273, y=y / 50, ill=ill)
    assert rescaled.names == score.names
    for node in range(3):
        for parents in (EMPTY, set_of({0, 1, 2} - {node})):
            assert rescaled.cost(node, parents) == pytest.approx(score.cost(node, parents), abs=0.1)


@pytest.fixture
def three_causes(rng):
    """y has a straight, a curved and a categorical cause, among eight other columns."""
    straight, curved, noise, *others = rng.normal(size=(10, ROWS))
    group = rng.choice(["a", "b", "c"], ROWS)
    return score_of(
        y=straight + 0.5 * curved**2 + np.where(group == "b", 1, 0) + noise,
        straight=straight,
        curved=curved,
        group=group,
        proxy=straight + rng.normal(size=ROWS),
        **{f"other{i}": values for i, values in enumerate(others)},
    )


def best_parents(score, allowed, required=()):
    node = score.names.index("y")
    parents = score.best_parents(node, nodes(score, allowed), nodes(score, required))
    return {score.names[parent] for parent in members(parents)}


def test_best_parents_are_the_causes(three_causes):
    others = set(three_causes.names) - {"y"}
    assert best_parents(three_causes, others) == {"straight", "curved", "group"}


def test_best_parents_keep_to_the_allowed_and_the_required(three_causes):
    allowed = {"proxy", "group", "other0", "other1"}
    assert best_parents(three_causes, allowed, ["other0"]) == {"proxy", "group", "other0"}


@pytest.mark.parametrize(
    ("parents", "first"),
    [([], "straight"), (["straight"], "curved"), (["straight", "curved"], "group")],
)
def test_screening_ranks_the_strongest_missing_cause_first(three_causes, parents, first):
    score = three_causes
    gains = score.screening_gains(score.names.index("y"), nodes(score, parents))
    assert score.names[gains.argmax()] == first
