import ctypes

import numpy as np
import pytest
from lightgbm.basic import _LIB

from causynth.checks.fidelity.learners import detection_auc, importances, prediction_score

NUMBERS = np.zeros(3, dtype=bool)


def detect(rows):
    return detection_auc(rows, rows + 1, NUMBERS, np.random.default_rng(0))


def predict(rows):
    return prediction_score(rows, rows, NUMBERS, target=0)


@pytest.mark.parametrize("score", [detect, predict])
def test_scores_leave_lightgbm_on_one_thread(score):
    """The count is global, and a fit in another thread writes past its buffers if it rises."""
    score(np.random.default_rng(0).normal(size=(60, 3)))
    assert ctypes.c_int.in_dll(_LIB, "LGBM_DEFAULT_NUM_THREADS").value == 1


def test_a_copy_of_the_target_has_all_the_importance():
    rows = np.random.default_rng(0).normal(size=(400, 3))
    rows[:, 2] = rows[:, 1]
    shares = importances(rows, NUMBERS, target=1, level=None)
    assert shares == pytest.approx([0, 0, 1], abs=0.02)
