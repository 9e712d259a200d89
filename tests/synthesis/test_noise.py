"""Balanced noise, and the marginals that turn noise into values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causynth.synthesis.engines.marginal import Marginal
from causynth.synthesis.noise import BalancedNoise


@given(seed=st.integers(0, 10**6), rows=st.integers(200, 1_000))
def test_balanced_noise_is_uniform_and_uncorrelated(seed, rows):
    rng = np.random.default_rng(seed)
    noise = BalancedNoise(rows, rng)
    parent = rng.normal(size=rows)
    noise.observe(parent, 0)
    drawn = noise.draw(parent[:, None])
    assert 0 < drawn.min() < drawn.max() < 1
    evenly_spaced = np.linspace(0, 1, rows)
    assert np.abs(np.sort(drawn) - evenly_spaced).max() < 0.02
    correlation = np.corrcoef(drawn, parent)[0, 1]
    assert abs(correlation) < 2 / np.sqrt(rows)


@given(seed=st.integers(0, 10**6), rows=st.integers(6, 400))
def test_a_marginal_replays_shared_values_and_no_others(seed, rows):
    rng = np.random.default_rng(seed)
    real = np.concatenate([rng.normal(size=rows), [0.5] * rows, [-0.25] * 30])
    marginal = Marginal.fit(real, np.array([0.5]))
    drawn = marginal.quantile(np.sort(rng.random(2_000)))
    assert (np.diff(drawn) >= 0).all()
    assert set(drawn) & set(real) == {0.5}
    assert np.mean(drawn == 0.5) == pytest.approx(np.mean(real == 0.5), abs=0.05)
