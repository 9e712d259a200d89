"""Interventions and counterfactuals on CSuite's Simpson sets, and the coverage of intervals."""

import json
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from common import arguments, in_parallel
from scipy.special import expit

from causynth import Synthesizer, combine
from causynth.analyses.effects import TreatmentEffect
from causynth.analyses.estimators import adjusted_difference
from causynth.data.dataset import Dataset
from causynth.studies.datasets import load_dataset

SIMPSON_SETS = ["csuite_mixed_simpson", "csuite_nonlin_simpson"]
ARMS = ("reference_data", "test_data")
TRIAL_ROWS = 200
TABLES = 5


def first_environment(path: Path) -> dict:
    return json.loads(path.read_text())["environments"][0]


def root_mean_square(errors: np.ndarray) -> float:
    return np.sqrt(np.mean(np.square(errors)))


def simpson(folder: Path, name: str, seed: int) -> dict:
    data = load_dataset(name, str(folder), False)
    model = Synthesizer(data.graph, categorical=data.categorical, seed=seed)
    model.fit(data.training_rows(500, seed))
    columns = list(data.test)
    setting = first_environment(folder / name / "interventions.json")
    cause = columns[setting["intervention_idxs"][0]]
    effect = columns[setting["effect_idxs"][0]]
    reference = {cause: np.ravel(setting["intervention_reference"])[0]}
    treated = {cause: np.ravel(setting["intervention_values"])[0]}

    true_means = [pd.DataFrame(setting[arm], columns=columns)[effect].mean() for arm in ARMS]
    means = np.array([model.sample(2_000, do=do)[effect].mean() for do in (reference, treated)])
    ratio = (means[1] - means[0]) / (true_means[1] - true_means[0])
    results = {"dataset": name, "right sign": ratio > 0, "relative error": abs(ratio - 1)}

    path = folder / name / "counterfactuals.json"
    if path.exists():
        # The file's "conditioning_values" are other rows than its answers are about: even their
        # causes differ. Its two arms do share each row's noise, so each is asked for the other.
        known = first_environment(path)
        reference_rows, treated_rows = [pd.DataFrame(known[arm], columns=columns) for arm in ARMS]
        truths = np.array([reference_rows[effect], treated_rows[effect]])
        answers = [
            model.counterfactual(treated_rows, reference)[effect],
            model.counterfactual(reference_rows, treated)[effect],
        ]
        results["counterfactual RMSE"] = root_mean_square(np.array(answers) - truths)
        results["RMSE of the mean under do"] = root_mean_square(means[:, None] - truths)
    return results


def combined_trial_covers(effect: float, seed: int) -> bool:
    rng = np.random.default_rng([seed, int(100 * effect)])
    age, score = rng.normal(size=(2, TRIAL_ROWS))
    smoker = (rng.random(TRIAL_ROWS) < 0.3).astype(float)
    treated = rng.permutation(TRIAL_ROWS) % 2
    y = effect * treated + 0.8 * age + np.tanh(score) + 0.5 * smoker + rng.normal(size=TRIAL_ROWS)
    trial = pd.DataFrame({"age": age, "score": score, "smoker": smoker, "t": treated, "y": y})
    covariates = ["age", "score", "smoker"]
    model = Synthesizer(
        treatment="t", outcome="y", covariates=covariates, randomized=True, seed=seed
    ).fit(trial)
    analyses = []
    for number in range(TABLES):
        table = model.sample(TRIAL_ROWS, seed=seed * TABLES + number)
        columns = [table[names].to_numpy() for names in ("y", "t", covariates)]
        analyses.append(adjusted_difference(*columns))
    estimates, errors = zip(*analyses, strict=True)
    interval = combine(estimates, errors, TRIAL_ROWS, model.real_rows())
    return interval.low <= effect <= interval.high


def combined_subgroup_covers(seed: int) -> bool:
    """The mean of the 15% of 1,000 people who meet the condition is 2."""
    rng = np.random.default_rng(seed)
    is_rare = rng.random(1_000) < 0.15
    real = pd.DataFrame({"rare": is_rare, "y": 2 * is_rare + rng.normal(size=1_000)})
    model = Synthesizer(seed=seed).fit(real)
    given = {"rare": True}
    samples = [model.sample(1_000, seed * TABLES + i, given=given)["y"] for i in range(TABLES)]
    means = [y.mean() for y in samples]
    errors = [y.sem() for y in samples]
    interval = combine(means, errors, 1_000, model.real_rows(given=given))
    return interval.low <= 2 <= interval.high


def declared_slope_covers(seed: int) -> bool:
    """A slope so weak that the model would shrink it, if it were not declared."""
    rng = np.random.default_rng(seed)
    x, other, noise = rng.normal(size=(3, TRIAL_ROWS))
    real = pd.DataFrame({"x": x, "other": other, "y": 0.15 * x + other + noise})
    analysis = {"model": "linear", "formula": "y ~ x + other"}
    return _slope_covers(Synthesizer(analyses=[analysis], seed=seed).fit(real), undeclared=False)


def undeclared_slope_covers(columns: int, seed: int) -> bool:
    """The same slope, undeclared. Among 12 columns, 200 people are too few, and it is blurred."""
    rng = np.random.default_rng(seed)
    x, other, noise, *unrelated = rng.normal(size=(columns, TRIAL_ROWS))
    real = pd.DataFrame({"x": x, "other": other, "y": 0.15 * x + other + noise})
    real = real.assign(**{f"u{number}": cells for number, cells in enumerate(unrelated)})
    return _slope_covers(Synthesizer(seed=seed).fit(real), undeclared=True)


def _slope_covers(model: Synthesizer, undeclared: bool) -> bool:
    analyses = []
    for number in range(TABLES):
        table = model.sample(TRIAL_ROWS, seed=model.recipe.seed * TABLES + number)
        columns = [table[names].to_numpy() for names in ("y", "x", ["other"])]
        analyses.append(adjusted_difference(*columns))
    estimates, errors = zip(*analyses, strict=True)
    interval = combine(estimates, errors, TRIAL_ROWS, model.real_rows(undeclared=undeclared))
    return interval.low <= 0.15 <= interval.high


def real_interval_covers(label: str, groups: int, size: int, randomized: bool, seed: int) -> bool:
    """The gate's interval of an effect of 1, where half the noise is each group's own."""
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(groups), size)
    severity = rng.normal(size=groups)
    treated = rng.permutation(groups) % 2 if randomized else rng.binomial(1, expit(severity))
    level = treated + severity + rng.normal(size=groups)
    y = level[group] + rng.normal(size=len(group))
    real = pd.DataFrame(
        {label: group, "severity": severity[group].round(1), "t": treated[group], "y": y}
    )
    declared = Synthesizer(
        treatment="t", outcome="y", covariates=["severity"], randomized=randomized
    )
    dataset = Dataset.of(real, declared.describe(real))
    analysis = TreatmentEffect.of(dataset.schema, declared.design(dataset.schema))
    (effect,) = analysis.compare(dataset, dataset)
    return effect.real.low <= 1 <= effect.real.high


INTERVALS = {
    "combine, no effect": partial(combined_trial_covers, 0.0),
    "combine, a small effect": partial(combined_trial_covers, 0.2),
    "combine, under given": combined_subgroup_covers,
    "combine, a declared slope": declared_slope_covers,
    "combine, an undeclared slope": partial(undeclared_slope_covers, 3),
    "the same, blurred": partial(undeclared_slope_covers, 12),
    "100 people × 10 visits": partial(real_interval_covers, "patient_id", 100, 10, True),
    "the same, observational": partial(real_interval_covers, "patient_id", 100, 10, False),
    "30 practices × 40 people": partial(real_interval_covers, "practice_id", 30, 40, True),
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--trials", type=int, default=1_000)
    parser.add_argument("--intervals", nargs="+", default=INTERVALS, choices=INTERVALS)
    options = parser.parse_args()
    cases = product([options.data / "synthesis"], SIMPSON_SETS, range(30))
    by_dataset = pd.DataFrame(in_parallel(simpson, cases, options.workers)).groupby("dataset")
    summary = by_dataset.median()
    summary["right sign"] = by_dataset["right sign"].mean()
    print(summary.round(3).to_string())
    if not options.trials:
        return
    seeds = [(seed,) for seed in range(options.trials)]
    for name in options.intervals:
        coverage = np.mean(in_parallel(INTERVALS[name], seeds, options.workers))
        print(f"{name}: {coverage:.1%} of {options.trials} intervals cover the truth", flush=True)


if __name__ == "__main__":
    main()
