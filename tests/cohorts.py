"""A simulated trial with a censored time, and other outcomes for regressions."""

import numpy as np
import pandas as pd
from scipy.special import expit

SURVIVAL = {"treatment": "arm", "outcome": "days", "event": "died", "randomized": True}
ANALYSES = [
    {"model": "linear", "formula": "score ~ arm * sex + log(bili)"},
    {"model": "logistic", "formula": "responded ~ arm + age"},
    {"model": "poisson", "formula": "visits ~ sex + sqrt(bili)"},
    {"model": "cox", "formula": "days ~ arm + age + C(stage)", "event": "died"},
    {"model": "iv", "formula": "score ~ pills + age | arm + age"},
]


def cohort(seed, rows=800):
    """Surgery kills early and saves later, so its curve crosses the others. Follow-up is 1,000."""
    rng = np.random.default_rng(seed)
    arm = rng.choice(["drug", "placebo", "surgery"], rows)
    age = rng.normal(60, 9, rows).round()
    bili = rng.lognormal(0, 0.6, rows).round(2)
    stage = rng.integers(1, 4, rows)
    is_male = rng.random(rows) < 0.5
    on_drug = arm == "drug"
    risk = np.exp(0.03 * (age - 60) + 0.3 * stage - 0.5 * on_drug)
    shape = np.where(arm == "surgery", 0.6, 1.3)
    lifetime = 1_200 * (rng.exponential(size=rows) / risk) ** (1 / shape)
    followed = np.minimum(rng.uniform(200, 1_800, rows), 1_000)
    pills = (5 * on_drug + rng.normal(10, 2, rows)).round(1)
    return pd.DataFrame(
        {
            "arm": arm,
            "age": age,
            "sex": np.where(is_male, "male", "female"),
            "bili": np.where(rng.random(rows) < 0.1, np.nan, bili),
            "stage": stage,
            "pills": pills,
            "score": (0.4 * pills + np.log(bili) + rng.normal(0, 3, rows)).round(1),
            "responded": rng.random(rows) < expit(-0.5 + 0.3 * on_drug),
            "visits": rng.poisson(np.exp(1 + 0.1 * is_male)),
            "days": np.ceil(np.minimum(lifetime, followed)),
            "died": (lifetime < followed).astype(int),
        }
    )
