"""Which model a column gets, and why."""

from dataclasses import replace

import numpy as np

from causynth.data.schema import Schema
from causynth.synthesis.engines.base import FitRequest, Role

SMALL_ROWS = 3_000
NUMERIC_CELLS = 300_000
MIN_ROWS_OF_A_PERSON = 1.5
"""On average. Fewer repeats add little false evidence."""
MAX_CHANGING = 0.1
"""The share of people in whom a trait may vary. It allows for slips, and for namesakes."""


def choose_engine(schema: Schema, rows: int) -> tuple[str, str]:
    """Smooth models make the most of few rows, and suit numbers; trees suit large tables of categories."""
    numbers = sum(schema.named[name].span is not None for name in schema.nodes)
    is_numeric = numbers >= 0.8 * len(schema.nodes) and rows * len(schema.nodes) <= NUMERIC_CELLS
    if rows <= SMALL_ROWS:
        return "smooth", "the table has few rows"
    if is_numeric:
        return "smooth", "the table is mostly numbers"
    return "boosted", "the table is large"


def choose_model(request: FitRequest, engine: str) -> FitRequest:
    """The request, with what the data decides about its model, and the reasons."""
    return _counting_people(request)


def _counting_people(request: FitRequest) -> FitRequest:
    """A trait is learned from as many rows as there are people, since its repeats are no evidence.

    A model that took them for evidence would learn each person by heart. The rows are evenly spaced among the
    people, so frequent visitors keep their weight. What the treatment causes keeps all rows, and so its exact effect.
    """
    owners = request.people[request.rows]
    count = len(np.unique(owners))
    if not 1 < count <= len(owners) / MIN_ROWS_OF_A_PERSON or Role.TREATMENT in request.roles:
        return request
    by_person = np.argsort(owners, kind="stable")
    is_same_person = np.diff(owners[by_person]) == 0
    is_change = is_same_person & (np.diff(request.y[by_person]) != 0)
    changing = np.unique(owners[by_person][1:][is_change])
    if len(changing) > MAX_CHANGING * count:
        return request
    places = (np.arange(count) + 0.5) * len(owners) / count
    # Discovery counted rows, so its edges into a trait may be luck, and the engine must be free to shrink them.
    parents = (
        request.parents
        if request.is_declared
        else [replace(each, role=Role.POSSIBLE) for each in request.parents]
    )
    return replace(request.on(by_person[places.astype(int)]), parents=parents)
