import numpy as np
import pandas as pd
import pytest

from causynth.data.dataset import Dataset
from causynth.profiling.schema import infer_schema
from causynth.report.aggregates import Bins, ShownTables


def tables_of(real):
    """A table compared with itself."""
    dataset = Dataset.of(real, infer_schema(real))
    return ShownTables(dataset, dataset, min_people=5)


def test_cells_with_few_people_are_blank_however_many_rows_they_have():
    # Forty people are well, with a row each. Two are ill, with ten rows each.
    patients = [*range(40), *[40, 41] * 10]
    is_ill = [False] * 40 + [True] * 20
    tables = tables_of(pd.DataFrame({"patient_id": patients, "ill": is_ill}))
    values = tables.real_rows[:, 0]
    bins = Bins.of(values, tables.compared.columns[0], max_bins=8)

    real, _ = tables.shares([values], [values], [bins])
    np.testing.assert_array_equal(real, [40 / 60, np.nan])


def test_grids_show_every_well_filled_cell():
    shares = [*np.linspace(0, 1, 300), *[1.0] * 100]
    tables = tables_of(pd.DataFrame({"share": shares}))
    values = tables.real_rows[:, 0]
    bins = Bins.of(values, tables.compared.columns[0], max_bins=4)

    real, synthetic = tables.shown_alike([values], [values[20:]], [bins])
    assert real.sum() == pytest.approx(1)
    assert synthetic.sum() == pytest.approx(1)
