"""Mechanisms: a step of several columns, and the inverse of a draw."""

import numpy as np
import pandas as pd
import pytest

from causynth import Synthesizer
from causynth.data.dataset import Dataset
from causynth.synthesis.plans import Plan, Step
from causynth.synthesis.rows import Rows


@pytest.fixture(scope="module")
def real():
    """A stay that the treatment shortens, and a cost with gaps and zeros that follows the stay."""
    rng = np.random.default_rng(0)
    treated = rng.permutation(1_000) % 2
    stay = 10 - 3 * treated + rng.normal(size=1_000)
    cost = np.where(rng.random(1_000) < 0.2, 0, 50 * stay + rng.normal(0, 10, 1_000))
    cost[rng.random(1_000) < 0.1] = np.nan
    return pd.DataFrame({"t": treated, "stay": stay, "cost": cost})


@pytest.fixture(scope="module", params=["smooth", "boosted"])
def joint(request, real):
    """Both outcomes in one step."""
    synthesizer = Synthesizer(engine=request.param, treatment="t", outcome="stay", randomized=True)
    dataset = Dataset.of(real, synthesizer.describe(real))
    plan = Plan(steps=(Step(columns=("t",)), Step(columns=("stay", "cost"), parents=("t",))))
    structure = synthesizer.learn_structure(dataset).model_copy(update={"plan": plan})
    return synthesizer.train(dataset, structure)


def test_a_step_of_two_columns_keeps_their_joint_distribution(joint):
    treated = joint.sample(2_000, do={"t": 1})
    paying = treated[treated["cost"] > 0]
    assert treated["stay"].mean() == pytest.approx(7, abs=0.2)
    assert paying["cost"].corr(paying["stay"]) > 0.9
    assert (treated["cost"] == 0).mean() == pytest.approx(0.18, abs=0.06)
    assert treated["cost"].isna().mean() == pytest.approx(0.1, abs=0.05)


def test_a_counterfactual_runs_through_the_step(joint, real):
    untreated = real[(real["t"] == 0) & (real["cost"] > 0)]
    change = joint.counterfactual(untreated, do={"t": 1}) - untreated
    assert change["stay"].median() == pytest.approx(-3, abs=0.25)
    assert change["cost"].median() == pytest.approx(-150, abs=15)


def test_the_step_is_stored(joint, tmp_path):
    joint.save(tmp_path)
    pd.testing.assert_frame_equal(Synthesizer.load(tmp_path).sample(50), joint.sample(50))


def test_the_inverse_gives_the_values_back(joint, real):
    schema = joint.model.table_schema
    rows = Rows(schema, schema.encode(real), len(real))
    mechanism = joint.model.mechanisms[1]
    for name, model in zip(mechanism.step.columns, mechanism.models, strict=True):
        options = model.options(rows, name)
        x = model.inputs(rows, mechanism.step.inputs_of(name))
        noise = model.invert(options, x, np.random.default_rng(0))
        np.testing.assert_allclose(model.evaluate(options, x, noise), rows.values[name])


def test_each_column_says_what_its_model_is(joint):
    described = joint.model.describe_columns()
    assert list(described) == ["t", "stay", "cost"]
    assert all(described.values())
    assert described["cost"][0].startswith("Gaps and spikes")
