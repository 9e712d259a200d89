"""The nodes as one matrix, for the methods that cannot take gaps."""

from causynth.arrays import stack
from causynth.data.dataset import Dataset
from causynth.records import Array


def node_matrix(dataset: Dataset) -> tuple[Array, list[int]]:
    """One complete column for each node, and its number of levels (0 for a number).

    A missing number becomes the column's median, and a missing category a level of its own.
    """
    columns = []
    levels = []
    for name in dataset.schema.nodes:
        values, level_count = dataset.schema.named[name].features(dataset.values[name])[0]
        columns.append(values)
        levels.append(level_count)
    return stack(columns, dataset.n_rows), levels
