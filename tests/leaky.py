"""Tables of three kinds, and generators that leak them. The benchmarks use these too."""

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

KINDS = ("continuous", "mixed", "categorical")


def table(kind: str, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Eight columns in a noisy chain. Categories are cut from them, and all of them if `kind` says so."""
    values = rng.normal(size=(rows, 8))
    for j in range(1, 8):
        values[:, j] = 0.8 * values[:, j] + np.tanh(values[:, j - 1])
    frame = pd.DataFrame(values, columns=list("abcdefgh"))
    for name in {"continuous": "", "mixed": "bdfh", "categorical": "abcdefgh"}[kind]:
        frame[name] = np.array(list("wxyz"))[np.searchsorted([-0.7, 0, 0.7], frame[name])]
    return frame


def jittered(train: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Numbers move by 5% of their spread. In a table without numbers, 5% of the cells are swapped."""
    numbers = train.select_dtypes("number")
    if numbers.empty:
        return train.mask(
            rng.random(train.shape) < 0.05,
            train.sample(frac=1, random_state=rng).set_axis(train.index),
        )
    return train.assign(**(numbers + rng.normal(0, 0.05, numbers.shape) * numbers.std().to_numpy()))


def mixed_in(train: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([train[: len(train) // 10], fresh[len(train) // 10 :]], ignore_index=True)


def sequential_cart(
    train: pd.DataFrame, categorical: list[str], rng: np.random.Generator, leaf: int = 5
) -> pd.DataFrame:
    """As synthpop does: each cell is that of a random real row in the same leaf."""
    codes = np.column_stack([pd.factorize(train[name], sort=True)[0] for name in train])
    donors = np.empty_like(codes)
    donors[:, 0] = rng.integers(len(train), size=len(train))
    for j, name in list(enumerate(train))[1:]:
        kind, y = (
            (DecisionTreeClassifier, codes[:, j])
            if name in categorical
            else (DecisionTreeRegressor, train[name])
        )
        tree = kind(min_samples_leaf=leaf, random_state=0).fit(codes[:, :j], y)
        leaves, reached = (
            tree.apply(codes[:, :j]),
            tree.apply(np.take_along_axis(codes[:, :j], donors[:, :j], axis=0)),
        )
        order = np.argsort(leaves)
        donors[:, j] = order[
            rng.integers(
                *(np.searchsorted(leaves[order], reached, side) for side in ("left", "right"))
            )
        ]
    return pd.DataFrame(
        {name: train[name].to_numpy()[donors[:, j]] for j, name in enumerate(train)}
    )


def memorising_tree(train: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return sequential_cart(train, list(train.select_dtypes("str")), rng, leaf=1)
