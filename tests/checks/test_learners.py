import ctypes

import numpy as np
import pytest
from lightgbm.basic import _LIB

from causynth.checks.fidelity.learners import detection_auc, prediction_score


@pytest.mark.parametrize(
    "score",
    [
        lambda rows, categorical: detection_auc(
            rows, rows + 1, categorical, np.random.default_rng(0)
        ),
        lambda rows, categorical: prediction_score(rows, rows, categorical, 0),
    ],
)
def test_scores_leave_lightgbm_on_one_thread(score):
    """The count is global, and a fit in another thread writes past its buffers if it rises."""
    score(np.random.default_rng(0).normal(size=(60, 3)), np.zeros(3, dtype=bool))
    assert ctypes.c_int.in_dll(_LIB, "LGBM_DEFAULT_NUM_THREADS").value == 1
