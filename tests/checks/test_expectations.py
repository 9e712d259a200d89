import json

import great_expectations as gx
import numpy as np
import pandas as pd
import pytest
from great_expectations.data_context import project_manager

from causynth import assess


@pytest.mark.parametrize(
    ("severity", "verdict"), [("critical", "fail"), ("warning", "pass"), ("info", "pass")]
)
def test_only_a_critical_expectation_holds_a_table(tmp_path, severity, verdict):
    callers = gx.get_context(mode="ephemeral")
    positive = gx.expectations.ExpectColumnValuesToBeBetween(
        column="x", min_value=0, severity=severity
    )
    suite = gx.ExpectationSuite("mine", expectations=[positive])
    (tmp_path / "suite.json").write_text(json.dumps(suite.to_json_dict()))
    real, made = (pd.DataFrame({"x": x}) for x in np.random.default_rng(0).normal(size=(2, 100)))

    finding = assess(real, made, expectations=tmp_path / "suite.json").finding("valid_table")
    assert finding.verdict == verdict
    assert 'expect_column_values_to_be_between on "x"' in finding.detail
    assert project_manager.get_current_project() is callers
