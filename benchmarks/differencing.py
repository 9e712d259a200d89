"""What subtracting two releases tells of the people who joined between them, by how many they are.

Both releases have the same seed, as on a schedule. The attacker knows who joined, and takes their
mean from the releases' column sums. It guesses whether each newcomer's values are above the
population's mean ("value"), and tells newcomers from strangers by how well their rows agree with
that mean ("AUC"), or with the sums of the columns' products too ("tracing").

The second release is made as a run makes it, which knows of the first, and as the library does,
which does not. "Exact" gives the attacker the real sums instead.
"""

from itertools import chain, product
from pathlib import Path

import numpy as np
import pandas as pd
from common import arguments, in_parallel
from sklearn.metrics import roc_auc_score

from causynth import Synthesizer, read_table
from causynth.data.dataset import Dataset
from causynth.studies.trial import simulate_trial
from causynth.synthesis.calibration.targets import Precedent

BASE = 500
STRANGERS = 500
JOINED = (1, 20, 100)
RIDGE = 0.1
"""The attacker's sample of the population is small for so many products."""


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


def with_products(columns: np.ndarray) -> np.ndarray:
    first, second = np.triu_indices(columns.shape[1])
    return np.hstack([columns, columns[:, first] * columns[:, second]])


def auc(scores: np.ndarray, joined: int) -> float:
    """The scores are those of all the population, and the strangers come last."""
    compared = np.r_[scores[BASE : BASE + joined], scores[-STRANGERS:]]
    return roc_auc_score(np.arange(len(compared)) < joined, compared)


def attack(name: str, seed: int, data: Path) -> list[dict]:
    everyone = population(name, data, np.random.default_rng(seed))
    real = standardised(everyone, everyone)
    features = with_products(real)
    precision = np.linalg.inv(np.cov(features.T) + RIDGE * np.eye(features.shape[1]))

    def sums(table: pd.DataFrame) -> np.ndarray:
        return (with_products(standardised(table, everyone)) - features.mean(axis=0)).sum(axis=0)

    before = sums(Synthesizer().fit(everyone[:BASE]).sample(BASE))
    results = []
    for joined in JOINED:
        rows = everyone[: BASE + joined]
        model = Synthesizer().fit(rows)
        differences = {
            "exact": sums(rows[BASE:]),
            "library": sums(model.sample(len(rows))) - before,
        }
        dataset = Dataset.of(rows, model.model.table_schema)
        model.train(dataset, model.model.structure, Precedent(changed_people=joined))
        differences["run"] = sums(model.sample(len(rows))) - before
        for source, difference in differences.items():
            of_columns = difference[: real.shape[1]]
            measures = {
                "value": value_advantage(of_columns, real[BASE : BASE + joined], real[-STRANGERS:]),
                "AUC": auc(real @ of_columns, joined),
                "tracing": auc(features @ precision @ difference, joined),
            }
            results.append({"table": name, "joined": joined, "sums": source} | measures)
    return results


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    cases = product(("trial", "adult", "actg175"), range(options.seeds), [options.data])
    results = pd.DataFrame(chain.from_iterable(in_parallel(attack, cases, options.workers)))
    print(results.groupby(["sums", "joined", "table"]).mean().round(2).to_string())
