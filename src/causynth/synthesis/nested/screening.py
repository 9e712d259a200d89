"""Choosing, among the many things that a stage is given, those that bear on a column."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from causynth.data.encoding import Encoder
from causynth.records import Array, Name
from causynth.synthesis.rows import Rows

MAX_LEVELS = 6
"""Of a category. The commonest show whether it matters."""
MAX_SURE = 8
MAX_DOUBTFUL = 4
"""Beside the sure ones. The engine may shrink these away."""
RIDGE = 1e-6


class Screen:
    """Forward selection by BIC, in linear regressions on ranks and indicators."""

    def __init__(self, rows: Rows, names: Sequence[Name]) -> None:
        blocks = [_features(rows, name) for name in names]
        ends = np.cumsum([block.shape[1] for block in blocks])
        self.places = dict(zip(names, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
        features = np.hstack(blocks)
        self.rows = rows.count
        self.covariance = features.T @ features / rows.count

    def chosen(
        self, target: Name, given: Sequence[Name], candidates: Sequence[Name]
    ) -> tuple[list[Name], list[Name]]:
        """The candidates that clearly add to the `given` inputs, and then the next best."""
        left = self.covariance
        for name in given:
            left = left - self._explained(left, name)
        sure: list[Name] = []
        gains = {name: self._gain(left, name, target) for name in candidates}
        while gains and len(sure) < MAX_SURE:
            best = max(gains, key=gains.__getitem__)
            if gains[best] < 1:
                break
            sure.append(best)
            left = left - self._explained(left, best)
            gains = {name: self._gain(left, name, target) for name in gains if name != best}
        next_best = sorted(filter(gains.__getitem__, gains), key=lambda name: -gains[name])
        return sure, next_best[:MAX_DOUBTFUL]

    def _explained(self, left: Array, name: Name, of: Array | slice = slice(None)) -> Array:
        places = self.places[name]
        own = left[np.ix_(places, places)] + RIDGE * np.eye(len(places))
        shared = left[places][:, of]
        return shared.T @ np.linalg.solve(own, shared)

    def _gain(self, left: Array, name: Name, target: Name) -> float:
        """The largest χ² on one of the target's features, over what BIC charges for it."""
        places = self.places[target]
        if not (len(places) and len(self.places[name])):
            return 0.0
        shares = self._explained(left, name, places).diagonal() / (left.diagonal()[places] + RIDGE)
        charge = len(self.places[name]) * np.log(self.rows) + 2 * np.log(len(places))
        return float(self.rows * shares.max() / charge)


def _features(rows: Rows, name: Name) -> Array:
    """Standardised, and without those that do not vary."""
    blocks = [np.empty((rows.count, 0))]
    for variable in rows.variables(name):
        if variable.levels:
            indicators = Encoder.fit(variable.values, MAX_LEVELS).encode(variable.values)
            blocks.append(indicators[:, 1:] if variable.levels <= MAX_LEVELS else indicators)
        else:
            blocks.append(rankdata(variable.values)[:, None])
    features = np.hstack(blocks)
    features = features[:, np.ptp(features, axis=0) > 0]
    return (features - features.mean(axis=0)) / features.std(axis=0)
