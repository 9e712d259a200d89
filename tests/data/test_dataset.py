import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from causynth import Synthesizer
from causynth.data.dataset import Dataset


def visits(rows_of_each, rng):
    """In no order."""
    ids = rng.permutation(np.repeat(np.arange(len(rows_of_each)), rows_of_each))
    frame = pd.DataFrame({"who": ids, "x": rng.normal(size=len(ids))})
    return Dataset.of(frame, Synthesizer(person="who").describe(frame))


@given(seed=st.integers(0, 10**6))
def test_a_sample_takes_whole_people(seed):
    rng = np.random.default_rng(seed)
    rows_of_each = rng.integers(1, 9, 300)
    sample = visits(rows_of_each, rng).sample(500, rng)
    taken = sample.frame["who"].value_counts()
    assert (taken == rows_of_each[taken.index]).all()
    assert 400 < sample.n_rows < 600
    assert sample.n_people == len(taken)
    assert sample.frame.groupby(sample.people)["who"].nunique().max() == 1


def test_a_few_long_records_are_thinned_instead():
    rng = np.random.default_rng(0)
    sample = visits([300] * 12, rng).sample(200, rng)
    assert (sample.n_rows, sample.n_people) == (200, 12)


def test_each_stratum_is_sampled_apart():
    rng = np.random.default_rng(0)
    dataset = visits([2] * 500, rng)
    is_rare = dataset.frame["who"].to_numpy() < 10
    rows = dataset.sampled_rows_of_each([is_rare, ~is_rare], 100, rng)
    assert (is_rare[rows].sum(), len(rows)) == (20, 120)
