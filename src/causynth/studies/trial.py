"""A simulated clinical trial whose true effect is known."""

import numpy as np
import pandas as pd
from scipy.special import expit

TRUE_EFFECT = -8.0
"""The drug's average effect on `sbp_12_weeks`, in mmHg."""
COVARIATES = ["age", "sex", "smoker", "bmi", "sbp_baseline"]


def simulate_trial(
    rows: int, rng: np.random.Generator, effect: float = TRUE_EFFECT
) -> pd.DataFrame:
    """A blood-pressure drug against placebo, with an id, a dose for the treated only, and a lab value with gaps."""
    age = np.round(rng.normal(58, 10, rows).clip(25, 88))
    male = rng.random(rows) < 0.52
    smoker = rng.random(rows) < expit(-1.2 + 0.5 * male - 0.03 * (age - 58))
    bmi = np.exp(rng.normal(3.3 + 0.03 * male - 0.05 * smoker, 0.14))
    baseline = (
        148 + 0.45 * (age - 58) + 8 * np.tanh((bmi - 27) / 5) + 4 * smoker + rng.normal(0, 9, rows)
    )
    treated = rng.permutation(rows) % 2
    follow_up = (
        144 + 0.7 * (baseline - 148) + 2 * smoker + effect * treated + rng.normal(0, 7, rows)
    )
    creatinine = np.exp(rng.normal(-0.15 + 0.2 * male + 0.004 * (age - 58), 0.17))
    return pd.DataFrame(
        {
            "patient_id": 4_000 + rng.permutation(rows),
            "age": age.astype(int),
            "sex": np.where(male, "male", "female"),
            "smoker": smoker,
            "bmi": bmi.round(1),
            "sbp_baseline": baseline.round().astype(int),
            "creatinine": np.where(rng.random(rows) < 0.12, np.nan, creatinine.round(2)),
            "treated": treated,
            "dose_mg": np.where(
                treated, np.where(rng.random(rows) < expit((bmi - 27) / 3), 20.0, 10.0), np.nan
            ),
            "sbp_12_weeks": follow_up.round().astype(int),
            "dizziness": rng.random(rows) < expit(-2.6 + 1.1 * treated + 0.03 * (age - 58)),
        }
    )
