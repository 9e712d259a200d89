"""Gaps neither add edges nor hide them."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from causynth import discover

ROWS = 1_000
TRUE_EDGES = {frozenset(pair) for pair in ("ac", "bc", "cd", "ce")}
TIERS = [["a", "b"], ["c"], ["d", "e"]]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def collider_and_fork(rng):
    """a → c ← b, c → d, c → e."""
    a, b, *noise = rng.normal(size=(5, ROWS))
    c = a + b + noise[0]
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": c + noise[1], "e": c + noise[2]})


def with_gaps(table, columns, rng):
    """A fifth of each of these columns is emptied at random."""
    return table.assign(**{name: table[name].mask(rng.random(ROWS) < 0.2) for name in columns})


def skeleton(table, **declarations):
    return {edge.ends for edge in discover(table, stability_seconds=0, **declarations).edges}


def test_random_gaps_leave_most_graphs_right(rng):
    """Without gaps about a quarter are wrong. With a median in the gaps, all are."""
    tables = [with_gaps(collider_and_fork(rng), ["d"], rng) for _ in range(20)]
    assert sum(skeleton(table) != TRUE_EDGES for table in tables) <= 12


@pytest.mark.parametrize("columns", [["c"], ["d"], ["a", "c", "d"]])
def test_random_gaps_change_no_edge_when_the_order_is_known(columns, rng):
    table = with_gaps(collider_and_fork(rng), columns, rng)
    assert skeleton(table, tiers=TIERS) == TRUE_EDGES


def test_a_category_with_gaps_still_separates_its_effects(rng):
    is_ill = rng.random(ROWS) < 0.5
    fever, pain = 2 * is_ill + rng.normal(size=(2, ROWS))
    table = pd.DataFrame({"state": np.where(is_ill, "ill", "well"), "fever": fever, "pain": pain})
    found = skeleton(with_gaps(table, ["state"], rng), tiers=[["state"], ["fever", "pain"]])
    assert found == {frozenset(["state", "fever"]), frozenset(["state", "pain"])}


def test_a_column_that_decides_the_gaps_is_joined_to_them(rng):
    risk, lab = rng.normal(size=(2, ROWS))
    is_measured = rng.random(ROWS) < expit(2 * risk)
    table = pd.DataFrame({"risk": risk, "lab": np.where(is_measured, lab, np.nan)})
    assert skeleton(table) == {frozenset(["risk", "lab"])}
