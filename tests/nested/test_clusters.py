"""Groups get fresh labels and fresh effects, and keep the answers of mixed models and GEE."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from followed import clinic, practices

from causynth import CausalGraph, InputError, Synthesizer, assess
from causynth.analyses.mixed import MixedFit

MIXED = {"model": "mixed", "formula": "sbp ~ arm + age"}
TRIAL = {"cluster": "practice", "treatment": "arm", "outcome": "sbp", "randomized": True}


@pytest.fixture(scope="module")
def real():
    return practices(np.random.default_rng(0))


@pytest.fixture(scope="module")
def model(real):
    return Synthesizer(analyses=[MIXED], **TRIAL).fit(real)


def estimates(real, analysis, **declared):
    (result,) = assess(real, real, analyses=[analysis], **declared).analyses
    intervals = [each.linear(each.real) for each in result.coefficients]
    return [each.value for each in intervals], [each.margin / 2 for each in intervals]


def test_groups_are_new_and_keep_their_sizes_and_columns(real, model):
    synthetic = model.sample(len(real))
    groups = synthetic.groupby("practice")
    assert groups.ngroups == pytest.approx(40, abs=1)
    assert groups.size().std() == pytest.approx(real.practice.value_counts().std(), rel=0.35)
    assert (groups[["arm", "name"]].nunique() == 1).all(axis=None)
    assert not synthetic[["practice", "name"]].isin(real.to_dict("list")).any(axis=None)


def test_no_groups_own_number_or_name_is_released_in_any_table(real):
    rng = np.random.default_rng(0)
    main = real.assign(id=real.index, beds=rng.permutation(9_000)[real.practice])
    calls = main.loc[main.index.repeat(2), ["id", "practice", "name"]]
    calls = calls.assign(minutes=rng.integers(1, 40, len(calls)))
    model = Synthesizer(cluster="practice", linked={"calls": {"key": "id"}})
    made = model.fit(main.drop(columns="name"), {"calls": calls}).sample_tables(len(real))
    assert made["synthetic"].beds.isin(main.beds).mean() < 0.2
    both = made["calls"].merge(made["synthetic"], on="id")
    assert (both.practice_x == both.practice_y).all()
    assert not both.name.isin(real.name).any()


def test_a_declared_mixed_model_holds(real, model):
    truth, found = (
        smf.mixedlm(MIXED["formula"], table, groups="practice").fit()
        for table in (real, model.sample(len(real)))
    )
    assert ((found.fe_params - truth.fe_params) / truth.bse_fe).abs().max() < 0.3
    assert found.bse_fe.tolist() == pytest.approx(truth.bse_fe.tolist(), rel=0.2)


def test_do_sets_whole_groups(real, model):
    treated, control = (model.sample(20_000, do={"arm": arm}) for arm in (1, 0))
    real_effect = np.diff(real.groupby(["arm", "practice"]).sbp.mean().groupby("arm").mean())[0]
    assert treated.sbp.mean() - control.sbp.mean() == pytest.approx(real_effect, abs=1.5)
    changed = model.counterfactual(real, {"arm": 1})
    assert changed[real.arm == 1].equals(real[real.arm == 1])
    assert (changed.sbp - real.sbp)[real.arm == 0].mean() == pytest.approx(real_effect, abs=1.5)


def test_the_gate_holds_groups_that_are_mere_labels(real, model):
    synthetic = model.sample(len(real))
    assert assess(real, synthetic, **TRIAL).finding("nesting").verdict == "pass"
    shuffled = synthetic.assign(practice=np.random.default_rng(0).permutation(synthetic.practice))
    assert assess(real, shuffled, **TRIAL).finding("nesting").verdict == "fail"


def test_people_with_visits_may_be_in_clusters():
    rng = np.random.default_rng(1)
    table = clinic(rng, 400)
    table["site"] = table.patient_id % 20
    table["marker"] += rng.normal(0, 1, 20).round(2)[table.site]
    synthetic = Synthesizer(cluster="site").fit(table).sample(people=400)
    assert synthetic.groupby("patient_id").site.nunique().tolist() == [1] * 400
    spreads = [each.groupby("site").marker.mean().std() for each in (table, synthetic)]
    assert spreads[1] == pytest.approx(spreads[0], rel=0.35)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(practice=t.practice % 4), "under 10 values"),
        (lambda t: t.assign(practice=t.practice.where(t.index != 5)), "empty in data row 6"),
    ],
)
def test_unusable_clusters_are_refused(real, change, message):
    with pytest.raises(InputError, match=message):
        Synthesizer(cluster="practice").describe(change(real))


@pytest.mark.filterwarnings("ignore")
def test_the_estimates_are_those_of_statsmodels():
    table = clinic(np.random.default_rng(2), 200).eval("year = day / 365")
    table = table.drop(columns="day").assign(high=(table.marker > 5).astype(int))
    exchangeable = {"family": sm.families.Binomial(), "cov_struct": sm.cov_struct.Exchangeable()}
    fixed = "marker ~ arm + year"
    references = {
        ("mixed", fixed): smf.mixedlm(fixed, table, groups="patient_id"),
        ("mixed", f"{fixed} + (year | patient_id)"): smf.mixedlm(
            fixed, table, groups="patient_id", re_formula="year"
        ),
        ("gee", "high ~ arm + year"): smf.gee(
            "high ~ arm + year", "patient_id", table, **exchangeable
        ),
    }
    for (kind, formula), reference in references.items():
        fit = reference.fit(method="powell") if kind == "mixed" else reference.fit()
        weights, errors = estimates(table, {"model": kind, "formula": formula})
        assert weights == pytest.approx(fit.params[:3].tolist(), abs=2e-3)
        # With a random slope, statsmodels takes its errors from the observed information.
        assert "|" in formula or errors == pytest.approx(fit.bse[:3].tolist(), rel=0.06)


def test_a_mixed_model_needs_groups(real):
    with pytest.raises(InputError, match='Set "person" or "cluster"'):
        Synthesizer(analyses=[MIXED], person=[]).describe(real)


def sites(seed, slope):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(3_000, 4)), columns=list("abxy"))
    table["site"] = np.arange(3_000) // 150
    table["x"] += rng.normal(size=20)[table.site]
    table["y"] += slope * table.x + rng.normal(size=20)[table.site]
    return table.round(2)


def slopes_within(table):
    return smf.ols("y ~ a + b + x + C(site)", table).fit()


def test_slopes_within_clusters_are_kept():
    real = sites(0, slope=0.03)
    truth = slopes_within(real)
    found = slopes_within(Synthesizer(cluster="site").fit(real).sample(3_000))
    errors_off = (found.params - truth.params).abs() / truth.bse
    assert errors_off[["a", "b", "x"]].max() < 0.5


def test_members_undo_a_fault_that_all_clusters_share():
    real = sites(0, slope=0.2)
    right, wrong = (Synthesizer(cluster="site").fit(each) for each in (real, sites(0, slope=0)))
    wrong._model = wrong.model.model_copy(update={"calibration": right.model.calibration})
    found = slopes_within(wrong.sample(3_000))
    assert found.params["x"] == pytest.approx(slopes_within(real).params["x"], abs=0.03)


def multi_site_trial(seed, arms="ab", spread=0.5):
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(60), 40)
    arm = rng.integers(len(arms), size=len(site))
    effects = rng.normal(0.3, spread, (60, len(arms))) * (np.arange(len(arms)) > 0)
    y = rng.normal(0, 0.5, 60)[site] + effects[site, arm] + rng.normal(size=len(site))
    return pd.DataFrame({"site": site, "arm": np.array(list(arms))[arm], "y": y.round(2)})


def fitted_trial(real):
    return Synthesizer(cluster="site", treatment="arm", outcome="y", randomized=True).fit(real)


@pytest.mark.parametrize("arms", ["ab", "abc"])
def test_an_effect_differs_between_sites_as_it_really_does(arms):
    def spread_of_effects(table):
        means = table.groupby(["site", "arm"]).y.mean().unstack()
        return (means[arms[-1]] - means["a"]).std()

    real = multi_site_trial(0, arms, spread=0.8)
    made = fitted_trial(real).sample(3 * len(real))
    assert spread_of_effects(made) == pytest.approx(spread_of_effects(real), rel=0.25)


@pytest.mark.parametrize("seed", [0, 1])
def test_setting_the_arm_of_all_members_gives_that_arms_mean(seed):
    real = multi_site_trial(seed, spread=0)
    model = fitted_trial(real)
    for arm, rows in real.groupby("arm"):
        made = model.sample(len(real), do={"arm": arm})
        assert set(made.arm) == {arm}
        assert made.y.mean() == pytest.approx(rows.y.mean(), abs=0.07)


def test_setting_the_arm_of_followed_clusters_gives_the_real_effect():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(600), 4)
    site = person // 12
    y = 0.7 * (site % 2) + rng.normal(0, 0.7, 50)[site] + rng.normal(size=600)[person]
    real = pd.DataFrame({"patient_id": person, "site": site, "arm": site % 2})
    real = real.assign(week=np.tile(range(4), 600), y=(y + rng.normal(size=2_400)).round(2))
    model = fitted_trial(real)
    made = [model.sample(len(real), do={"arm": arm}).y.mean() for arm in (0, 1)]
    assert made == pytest.approx(real.groupby("arm").y.mean().tolist(), abs=0.12)


@pytest.mark.parametrize("seed", range(4))
def test_collinear_columns_do_not_change_a_mixed_model(seed):
    trial = multi_site_trial(seed)
    is_b = (trial.arm == "b").to_numpy(dtype=float)
    x = np.column_stack([np.ones(len(trial)), is_b, 1 - is_b])
    y, z, sites = trial.y.to_numpy(), x[:, :2], trial.site.to_numpy()
    redundant, plain = (MixedFit.of(y, each, z, sites) for each in (x, x[:, :2]))
    assert redundant.effects_covariance == pytest.approx(plain.effects_covariance, abs=1e-3)
    assert x @ redundant.weights == pytest.approx(x[:, :2] @ plain.weights, abs=1e-3)


def test_a_sites_column_and_its_members_can_be_set_together():
    real = multi_site_trial(0, spread=0).assign(funded=lambda table: table.site % 2)
    real["y"] += real.funded
    graph = CausalGraph.from_networkx(nx.DiGraph([("funded", "y"), ("arm", "y")]))
    model = Synthesizer(cluster="site", graph=graph).fit(real)
    made = model.sample(2_400, do={"funded": 1, "arm": "b"})
    assert (set(made.funded), set(made.arm)) == ({1}, {"b"})
    assert made.y.mean() == pytest.approx(
        real.query("funded == 1 and arm == 'b'").y.mean(), abs=0.2
    )
