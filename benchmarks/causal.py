"""Interventions and counterfactuals on CSuite's Simpson sets, and the coverage of intervals from synthetic trials."""

import json
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from common import arguments

from causynth import Synthesizer, combine
from causynth.analyses.estimators import adjusted_difference
from causynth.studies.datasets import load_dataset

TRIAL_ROWS = 200
TABLES = 5


def simpson(folder: Path, name: str, seed: int) -> dict:
    data = load_dataset(name, str(folder), False)
    model = Synthesizer(data.graph, categorical=data.categorical, seed=seed).fit(
        data.training_rows(500, seed)
    )
    setting, names = (
        json.loads((folder / name / "interventions.json").read_text())["environments"][0],
        list(data.test),
    )
    (cause,), (j,) = [names[i] for i in setting["intervention_idxs"]], setting["effect_idxs"]
    levels = [
        np.ravel(setting[key])[0] for key in ("intervention_reference", "intervention_values")
    ]
    truth = np.diff([np.mean(setting[key], axis=0)[j] for key in ("reference_data", "test_data")])[
        0
    ]
    found = np.diff([model.sample(2_000, do={cause: level})[names[j]].mean() for level in levels])[
        0
    ]
    results = {
        "dataset": name,
        "right sign": found * truth > 0,
        "relative error": abs(found / truth - 1),
    }
    if (path := folder / name / "counterfactuals.json").exists():
        known = json.loads(path.read_text())["environments"][0]
        # The file's "conditioning_values" are other rows than its answers are about: even their causes differ.
        # Its two arms do share each row's noise, so each is asked for the other.
        arms = [pd.DataFrame(known[key], columns=names) for key in ("reference_data", "test_data")]
        truths = np.array([arm[names[j]] for arm in arms])
        answers = np.array(
            [
                model.counterfactual(rows, {cause: level})[names[j]]
                for rows, level in zip(arms[::-1], levels, strict=True)
            ]
        )
        blind = np.array(
            [model.sample(2_000, do={cause: level})[names[j]].mean() for level in levels]
        )[:, None]
        for label, guesses in (
            ("counterfactual RMSE", answers),
            ("RMSE of the mean under do", blind),
        ):
            results[label] = np.sqrt(np.mean(np.square(guesses - truths)))
    return results


def covers(effect: float, seed: int) -> bool:
    rng = np.random.default_rng([seed, int(100 * effect)])
    age, score, smoker = *rng.normal(size=(2, TRIAL_ROWS)), 1.0 * (rng.random(TRIAL_ROWS) < 0.3)
    treated = rng.permutation(TRIAL_ROWS) % 2
    y = effect * treated + 0.8 * age + np.tanh(score) + 0.5 * smoker + rng.normal(size=TRIAL_ROWS)
    trial, covariates = (
        pd.DataFrame({"age": age, "score": score, "smoker": smoker, "t": treated, "y": y}),
        ["age", "score", "smoker"],
    )
    model = Synthesizer(
        treatment="t", outcome="y", covariates=covariates, randomized=True, seed=seed
    ).fit(trial)
    tables = (model.sample(TRIAL_ROWS, seed=seed * TABLES + i) for i in range(TABLES))
    analyses = [
        adjusted_difference(each["y"].to_numpy(), each["t"].to_numpy(), each[covariates].to_numpy())
        for each in tables
    ]
    interval = combine(*zip(*analyses, strict=True), TRIAL_ROWS, TRIAL_ROWS)
    return interval.low <= effect <= interval.high


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--trials", type=int, default=1_000)
    options = parser.parse_args()
    names = ["csuite_mixed_simpson", "csuite_nonlin_simpson"]
    with ProcessPoolExecutor(options.workers) as pool:
        futures = [
            pool.submit(simpson, options.data / "synthesis", name, seed)
            for name in names
            for seed in range(30)
        ]
        results = pd.DataFrame([future.result() for future in futures]).groupby("dataset")
        print(
            results.median()
            .assign(**{"right sign": results["right sign"].mean()})
            .round(3)
            .to_string()
        )
        for effect in (0.0, 0.2) if options.trials else ():
            covered = list(
                pool.map(covers, [effect] * options.trials, range(options.trials), chunksize=20)
            )
            print(f"effect {effect}: {np.mean(covered):.1%} of {options.trials} intervals cover it")
