"""The first two principal components of a table of numbers and categories."""

import numpy as np

from causynth.data.encoding import Encoder, design_matrix
from causynth.records import Array

N_COMPONENTS = 2
MAX_ENCODED_LEVELS = 4
"""The commonest levels of a category that get an indicator. Rarer ones hold little variance, and
each widens the matrix that is decomposed."""


def principal_scores(
    real: Array, synthetic: Array, categorical: Array
) -> tuple[list[Array], list[Array]]:
    """The real and the synthetic rows' scores, with an array for each component.

    Everything is fitted on the synthetic rows, so the axes give away nothing of the real ones.
    """
    encoders = [
        _encoder(values, is_category)
        for values, is_category in zip(synthetic.T, categorical, strict=True)
    ]
    synthetic_x = _regressors(encoders, synthetic)
    real_x = _regressors(encoders, real)
    centre = synthetic_x.mean(axis=0, dtype=float)
    synthetic_x -= centre
    real_x -= centre

    _, eigenvectors = np.linalg.eigh(synthetic_x.T @ synthetic_x)
    largest_first = np.fliplr(eigenvectors)
    loadings = largest_first[:, :N_COMPONENTS].T
    real_scores = (loadings @ real_x.T).astype(float)
    synthetic_scores = (loadings @ synthetic_x.T).astype(float)
    return list(real_scores), list(synthetic_scores)


def _encoder(values: Array, is_category: bool) -> Encoder:
    if is_category:
        return Encoder.fit(values, MAX_ENCODED_LEVELS)
    # The sample's standard deviation, where `Encoder.fit` would divide by n.
    return Encoder(mean=np.nanmean(values), spread=np.nanstd(values, ddof=1) or 1.0, levels=[])


def _regressors(encoders: list[Encoder], rows: Array) -> Array:
    """A missing number counts as the mean. Single precision is quicker, and enough for a figure."""
    regressors = design_matrix(encoders, rows).astype(np.float32)
    return np.nan_to_num(regressors, copy=False)
