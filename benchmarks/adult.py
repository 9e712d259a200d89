"""Adult: fit on 26,000 rows, make 26,000, and test on the other 6,561, beside a sequential CART and TabularARGN."""

import json
import time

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


def scores(
    synthetic: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame, categorical: list[str]
) -> dict[str, float]:
    everything = pd.concat(
        [train, test, synthetic[list(train)]], keys=["train", "test", "synthetic"]
    )
    for name in categorical:
        everything[name] = pd.factorize(everything[name].astype(str), sort=True)[0]
    train_x, test_x, fake_x = (
        everything.loc[key].to_numpy(float) for key in ("train", "test", "synthetic")
    )
    is_category = np.array([name in categorical for name in train])
    detector = HistGradientBoostingClassifier(categorical_features=is_category, random_state=0)
    both, is_fake = np.vstack([test_x, fake_x[: len(test)]]), np.repeat([0, 1], len(test))
    predictor = HistGradientBoostingClassifier(
        categorical_features=is_category[:-1], random_state=0
    )
    predictor.fit(fake_x[:, :-1], fake_x[:, -1] == test_x[:, -1].max())
    real_rows = set(map(tuple, train_x))
    return {
        "kMTVD": kmtvd(test_x, fake_x, is_category),
        "detection AUC": cross_val_score(detector, both, is_fake, cv=3, scoring="roc_auc").mean(),
        "utility AUC": roc_auc_score(test_x[:, -1], predictor.predict_proba(test_x[:, :-1])[:, 1]),
        "copied rows": sum(tuple(row) in real_rows for row in fake_x),
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--strategy", default="auto")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    adult = (
        pd.read_csv(options.data / "tables" / "adult.csv")
        .sample(frac=1, random_state=0)
        .reset_index(drop=True)
    )
    train, test = adult[:TRAIN_ROWS], adult[TRAIN_ROWS:]
    categorical = [*adult.select_dtypes("str"), "education-num"]
    results = {"real training rows": scores(train, train, test, categorical)}

    def measure(name, generate):
        started = time.monotonic()
        synthetic = generate()
        results[name] = {"seconds": time.monotonic() - started} | scores(
            synthetic, train, test, categorical
        )

    for seed in range(options.seeds):
        model = Synthesizer(strategy=options.strategy, categorical=categorical, seed=seed)
        measure(f"causynth, seed {seed}", lambda model=model: model.fit(train).sample(TRAIN_ROWS))
    measure(
        "sequential CART", lambda: sequential_cart(train, categorical, np.random.default_rng(0))
    )
    if not options.no_peers:
        paths = RESULTS / "adult-train.parquet", RESULTS / "adult-argn.parquet"
        train.to_parquet(paths[0])
        seconds = float(run_peer(options.peers, "argn", *paths, json.dumps(categorical)))
        results["TabularARGN"] = {"seconds": seconds} | scores(
            pd.read_parquet(paths[1]), train, test, categorical
        )
    print(pd.DataFrame(results).T.round(4).to_string())


if __name__ == "__main__":
    main()
