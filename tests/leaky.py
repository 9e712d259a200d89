"""Tables of three kinds, and generators that leak them. The benchmarks use these too."""

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from causynth.data.dataset import Dataset

CATEGORICAL_COLUMNS = {"continuous": [], "mixed": list("bdfh"), "categorical": list("abcdefgh")}
KINDS = tuple(CATEGORICAL_COLUMNS)


def table(kind: str, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Eight columns in a noisy chain. By `kind`, none, half or all are cut into categories."""
    values = rng.normal(size=(rows, 8))
    for j in range(1, 8):
        values[:, j] = 0.8 * values[:, j] + np.tanh(values[:, j - 1])
    frame = pd.DataFrame(values, columns=list("abcdefgh"))
    levels = np.array(list("wxyz"))
    for name in CATEGORICAL_COLUMNS[kind]:
        frame[name] = levels[np.searchsorted([-0.7, 0, 0.7], frame[name])]
    return frame


def jittered(train: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Numbers move by 5% of their spread. In a table without any, 5% of the cells are swapped."""
    numbers = train.select_dtypes("number")
    if numbers.empty:
        swapped = rng.random(train.shape) < 0.05
        shuffled = train.sample(frac=1, random_state=rng).set_axis(train.index)
        return train.mask(swapped, shuffled)
    moved = numbers + rng.normal(0, 0.05, numbers.shape) * numbers.std().to_numpy()
    return train.assign(**moved)


def mixed_in(train: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    """Fresh rows, but for a tenth that are copied."""
    copies = len(train) // 10
    return pd.concat([train[:copies], fresh[copies:]], ignore_index=True)


def sequential_cart(
    train: pd.DataFrame, categorical: list[str], rng: np.random.Generator, leaf: int = 5
) -> pd.DataFrame:
    """As synthpop does: each cell is that of a random real row, its donor, in the same leaf."""
    codes = np.column_stack([pd.factorize(train[name], sort=True)[0] for name in train])
    donors = np.empty_like(codes)
    donors[:, 0] = rng.integers(len(train), size=len(train))
    for j, name in enumerate(train.columns[1:], start=1):
        real_earlier = codes[:, :j]
        drawn_earlier = np.take_along_axis(real_earlier, donors[:, :j], axis=0)
        if name in categorical:
            tree = DecisionTreeClassifier(min_samples_leaf=leaf, random_state=0)
            tree.fit(real_earlier, codes[:, j])
        else:
            tree = DecisionTreeRegressor(min_samples_leaf=leaf, random_state=0)
            tree.fit(real_earlier, train[name])
        donors[:, j] = _draw_donors(tree.apply(real_earlier), tree.apply(drawn_earlier), rng)
    cells = {name: train[name].to_numpy()[donors[:, j]] for j, name in enumerate(train)}
    return pd.DataFrame(cells)


def _draw_donors(
    real_leaves: np.ndarray, reached_leaves: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each leaf reached, the position of a random real row in it."""
    order = np.argsort(real_leaves)
    starts = np.searchsorted(real_leaves[order], reached_leaves, "left")
    ends = np.searchsorted(real_leaves[order], reached_leaves, "right")
    return order[rng.integers(starts, ends)]


def memorising_tree(train: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return sequential_cart(train, list(train.select_dtypes("str")), rng, leaf=1)


def on_frames(generate):
    """A generator of frames, as a procedure that a rehearsal can refit."""

    def procedure(members, rows, seed):
        frame = generate(members.frame.reset_index(drop=True), rows, seed)
        return Dataset.of_synthetic(frame, members.schema)

    return procedure
