import numpy as np
import pandas as pd
import pytest

from causynth.checks.gate import Comparison
from causynth.profiling.schema import infer_schema
from causynth.report.aggregates import Bins, Counter


def test_cells_with_few_people_are_blank_however_many_rows_they_have():
    real = pd.DataFrame(
        {"patient_id": [*range(40), *[40, 41] * 10], "ill": [False] * 40 + [True] * 20}
    )
    comparison = Comparison(real, lambda: [real], infer_schema(real))
    values = comparison.real_rows[:, 0]
    shares, _ = Counter(comparison, 5).shares(
        [values], [values], [Bins.of(values, comparison.space.columns[0], 8)]
    )
    np.testing.assert_array_equal(shares, [40 / 60, np.nan])


def test_grids_show_every_well_filled_cell():
    real = pd.DataFrame({"share": [*np.linspace(0, 1, 300), *[1.0] * 100]})
    comparison = Comparison(real, lambda: [real], infer_schema(real))
    values = comparison.real_rows[:, 0]
    bins = Bins.of(values, comparison.space.columns[0], 4)
    shown, synthetic = Counter(comparison, 5).shown_alike([values], [values[20:]], [bins])
    assert (shown.sum(), synthetic.sum()) == pytest.approx((1, 1))
