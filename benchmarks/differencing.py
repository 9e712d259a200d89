"""What subtracting two releases tells of the people who joined between them, by how many they are.

Both releases have the same seed, as on a schedule. The attacker knows who joined, and takes their
mean from the releases' column sums. It guesses whether each newcomer's values are above the
population's mean ("value"), and tells newcomers from strangers by how well their rows agree with
that mean ("AUC"). "Exact" gives it the real sums instead, which bounds any generator.
"""

from itertools import chain, product
from pathlib import Path

import numpy as np
import pandas as pd
from common import arguments, in_parallel
from sklearn.metrics import roc_auc_score

from causynth import Synthesizer, read_table
from causynth.studies.trial import simulate_trial

BASE = 500
STRANGERS = 500
JOINED = (1, 2, 5, 10, 20, 30, 50, 100)


def population(name: str, data: Path, rng: np.random.Generator) -> pd.DataFrame:
    rows = BASE + max(JOINED) + STRANGERS
    if name == "trial":
        return simulate_trial(rows, rng).drop(columns="patient_id")
    table = read_table(data / "tables" / f"{name}.csv").drop(
        columns=["Unnamed: 0", "pidnum"], errors="ignore"
    )
    return table.sample(rows, random_state=rng).reset_index(drop=True)


def standardised(table: pd.DataFrame, everyone: pd.DataFrame) -> np.ndarray:
    """Numbers, and whether a label is the commonest, on the population's scale."""
    columns = []
    for name in everyone:
        values = table[name]
        reference = everyone[name]
        if not pd.api.types.is_numeric_dtype(reference):
            commonest = reference.mode()[0]
            values = values == commonest
            reference = reference == commonest
        values = values.astype(float)
        reference = reference.astype(float)
        if reference.std() > 0:
            columns.append(((values - reference.mean()) / reference.std()).fillna(0))
    return np.column_stack(columns)


def value_advantage(estimate: np.ndarray, newcomers: np.ndarray, strangers: np.ndarray) -> float:
    """How much more often the guess is right for a newcomer than for a stranger."""
    right = [np.mean((rows > 0) == (estimate > 0)) for rows in (newcomers, strangers)]
    return right[0] - right[1]


def attack(name: str, seed: int, data: Path) -> list[dict]:
    everyone = population(name, data, np.random.default_rng(seed))
    real = standardised(everyone, everyone)
    strangers = real[-STRANGERS:]

    def release(people: int) -> np.ndarray:
        return standardised(Synthesizer().fit(everyone[:people]).sample(people), everyone)

    before = release(BASE).sum(axis=0)
    results = []
    for joined in JOINED:
        newcomers = real[BASE : BASE + joined]
        estimates = {
            "release": release(BASE + joined).sum(axis=0) - before,
            "exact": newcomers.sum(axis=0),
        }
        for sums, estimate in estimates.items():
            scores = np.r_[newcomers @ estimate, strangers @ estimate]
            auc = roc_auc_score(np.arange(len(scores)) < joined, scores)
            value = value_advantage(estimate, newcomers, strangers)
            results.append(
                {"table": name, "joined": joined, "sums": sums, "value": value, "AUC": auc}
            )
    return results


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    cases = product(("trial", "adult", "actg175"), range(options.seeds), [options.data])
    results = pd.DataFrame(chain.from_iterable(in_parallel(attack, cases, options.workers)))
    print(results.pivot_table(["value", "AUC"], "joined", ["sums", "table"]).round(2).to_string())
