"""Adult: fit on 26,000 rows, make 26,000, and test on the other 6,561, beside two peers."""

import json
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from common import RESULTS, arguments, run_peer
from leaky import sequential_cart
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

from causynth import Synthesizer
from causynth.checks.fidelity.measures import kmtvd

TRAIN_ROWS = 26_000


def detection_auc(test: np.ndarray, synthetic: np.ndarray, is_category: np.ndarray) -> float:
    detector = HistGradientBoostingClassifier(categorical_features=is_category, random_state=0)
    both = np.vstack([test, synthetic[: len(test)]])
    is_synthetic = np.repeat([0, 1], len(test))
    return cross_val_score(detector, both, is_synthetic, cv=3, scoring="roc_auc").mean()


def utility_auc(test: np.ndarray, synthetic: np.ndarray, is_category: np.ndarray) -> float:
    """Of predicting the last column, the income, from a model of the synthetic rows."""
    model = HistGradientBoostingClassifier(categorical_features=is_category[:-1], random_state=0)
    model.fit(synthetic[:, :-1], synthetic[:, -1] == test[:, -1].max())
    return roc_auc_score(test[:, -1], model.predict_proba(test[:, :-1])[:, 1])


def scores(
    synthetic: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame, categorical: list[str]
) -> dict[str, float]:
    coded = pd.concat({"train": train, "test": test, "synthetic": synthetic[list(train)]})
    for name in categorical:
        coded[name] = pd.factorize(coded[name].astype(str), sort=True)[0]
    test_rows = coded.loc["test"].to_numpy(float)
    synthetic_rows = coded.loc["synthetic"].to_numpy(float)
    real_rows = set(map(tuple, coded.loc["train"].to_numpy(float)))
    is_category = train.columns.isin(categorical)
    return {
        "kMTVD": kmtvd(test_rows, synthetic_rows, is_category),
        "detection AUC": detection_auc(test_rows, synthetic_rows, is_category),
        "utility AUC": utility_auc(test_rows, synthetic_rows, is_category),
        "copied rows": sum(tuple(row) in real_rows for row in synthetic_rows),
    }


def fit_and_sample(model: Synthesizer, train: pd.DataFrame) -> pd.DataFrame:
    return model.fit(train).sample(TRAIN_ROWS)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--strategy", default="auto")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    adult = pd.read_csv(options.data / "tables" / "adult.csv")
    adult = adult.sample(frac=1, random_state=0).reset_index(drop=True)
    train = adult[:TRAIN_ROWS]
    categorical = [*adult.select_dtypes("str"), "education-num"]
    score = partial(scores, train=train, test=adult[TRAIN_ROWS:], categorical=categorical)
    results = {"real training rows": score(train)}

    def measure(name: str, generate: Callable[..., pd.DataFrame], *args: object) -> None:
        started = time.monotonic()
        synthetic = generate(*args)
        results[name] = {"seconds": time.monotonic() - started} | score(synthetic)

    for seed in range(options.seeds):
        model = Synthesizer(strategy=options.strategy, categorical=categorical, seed=seed)
        measure(f"causynth, seed {seed}", fit_and_sample, model, train)
    measure("sequential CART", sequential_cart, train, categorical, np.random.default_rng(0))
    if not options.no_peers:
        train_path = RESULTS / "adult-train.parquet"
        out_path = RESULTS / "adult-argn.parquet"
        train.to_parquet(train_path)
        seconds = run_peer(options.peers, "argn", train_path, out_path, json.dumps(categorical))
        results["TabularARGN"] = {"seconds": float(seconds)} | score(pd.read_parquet(out_path))
    print(pd.DataFrame(results).T.round(4).to_string())


if __name__ == "__main__":
    main()
