"""A simulated clinical trial whose true effect is known. Its coefficients are invented."""

import numpy as np
import pandas as pd
from scipy.special import expit

from causynth.records import Array

TRUE_EFFECT = -8.0
"""The drug's average effect on `sbp_12_weeks`, in mmHg."""
COVARIATES = ["age", "sex", "smoker", "bmi", "sbp_baseline"]

TYPICAL_AGE = 58
TYPICAL_BMI = 27
TYPICAL_BASELINE = 148
"""In years, kg/m² and mmHg, plausible for people with high blood pressure. Effects are measured
from these, so that each equation's intercept describes a typical patient."""


def simulate_trial(
    rows: int, rng: np.random.Generator, effect: float = TRUE_EFFECT
) -> pd.DataFrame:
    """A blood-pressure drug against placebo.

    Like a real trial it has an id, a dose for the treated only, and a laboratory value with gaps.
    """

    def happens(probability: float | Array) -> Array:
        return rng.random(rows) < probability

    # At baseline. `male`, `smoker` and `treated` enter the equations as indicators.
    age = rng.normal(TYPICAL_AGE, 10, rows).clip(25, 88).round()
    extra_years = age - TYPICAL_AGE
    male = happens(0.52).astype(int)
    log_odds_of_smoking = -1.2 + 0.5 * male - 0.03 * extra_years
    smoker = happens(expit(log_odds_of_smoking)).astype(int)
    mean_log_bmi = 3.3 + 0.03 * male - 0.05 * smoker
    bmi = np.exp(rng.normal(mean_log_bmi, 0.14))
    extra_bmi = bmi - TYPICAL_BMI
    rise_with_bmi = 8 * np.tanh(extra_bmi / 5)
    mean_baseline = TYPICAL_BASELINE + 0.45 * extra_years + rise_with_bmi + 4 * smoker
    baseline = rng.normal(mean_baseline, 9)

    # Half are treated, at random.
    treated = rng.permutation(rows) % 2
    extra_baseline = baseline - TYPICAL_BASELINE
    mean_follow_up = 144 + 0.7 * extra_baseline + 2 * smoker + effect * treated
    follow_up = rng.normal(mean_follow_up, 7)

    # The rest of the record.
    mean_log_creatinine = -0.15 + 0.2 * male + 0.004 * extra_years
    creatinine = np.exp(rng.normal(mean_log_creatinine, 0.17))
    patient_id = 4_000 + rng.permutation(rows)
    lacks_creatinine = happens(0.12)
    gets_high_dose = happens(expit(extra_bmi / 3))
    dose = np.where(gets_high_dose, 20.0, 10.0)
    dizziness = happens(expit(-2.6 + 1.1 * treated + 0.03 * extra_years))

    return pd.DataFrame(
        {
            "patient_id": patient_id,
            "age": age.astype(int),
            "sex": np.where(male, "male", "female"),
            "smoker": smoker.astype(bool),
            "bmi": bmi.round(1),
            "sbp_baseline": baseline.round().astype(int),
            "creatinine": np.where(lacks_creatinine, np.nan, creatinine.round(2)),
            "treated": treated,
            "dose_mg": np.where(treated, dose, np.nan),
            "sbp_12_weeks": follow_up.round().astype(int),
            "dizziness": dizziness,
        }
    )


def simulate_visits(patients: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Later readings of a simulated trial's patients, every four or eight weeks."""
    patient = np.repeat(np.arange(len(patients)), rng.integers(0, 8, len(patients)))
    gaps = pd.Series(rng.choice([28, 56], len(patient), p=[0.7, 0.3]))
    day = 84 + gaps.groupby(patient).cumsum().to_numpy()
    yearly_rise = rng.normal(2, 6, len(patients))
    usual = patients["sbp_12_weeks"].to_numpy()[patient] + yearly_rise[patient] * day / 365
    return pd.DataFrame(
        {
            "patient_id": patients["patient_id"].to_numpy()[patient],
            "day": day,
            "sbp": rng.normal(usual, 5).round().astype(int),
        }
    )
