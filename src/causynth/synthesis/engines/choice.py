"""Which engine a table gets, which model each column gets, and why.

Everything that can be decided before fitting is decided here. What needs a fit, such as which
candidate wins, is settled by the engine and told by the mechanism's `describe`.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from causynth.data.schema import Schema
from causynth.synthesis.engines import signs
from causynth.synthesis.engines.base import FitRequest, Role
from causynth.synthesis.engines.model_choice import MAX_TREE_ROWS
from causynth.synthesis.engines.parent_choice import choose_parents, explain_parents

MAX_SMALL_TABLE_ROWS = 3_000
"""Up to this, regressions are quick, and trees have few rows for each leaf."""
MIN_NUMERIC_SHARE = 0.8
MAX_NUMERIC_CELLS = 300_000
"""A larger table still gets regressions if this share of its columns are numbers, which trees cut
into steps. The limit on its cells trades that smoothness for time."""

MAX_REGRESSION_ROWS = 20_000
"""More would sharpen a regression little, and its time grows with them."""
MAX_CONTINUED_ROWS = 8_000
"""A number's own history gives it twice the parents, and leaves less noise to average out."""
MAX_EFFECT_CELLS = 30_000_000
"""An effect must be as exact as the real one, so its regression takes as many rows as memory
allows. A design matrix of this size takes 240 MB."""
USUAL_FEATURES = 150
"""A rough width of a design matrix, without the indicators of the parents' levels."""
MIN_ROWS_FOR_NOISE_SHAPE = 60
"""Fewer residuals say too little about their density to weight rows by it."""


def choose_engine(schema: Schema, rows: int) -> tuple[str, str]:
    """The engine's name, and the reason for it."""
    if rows <= MAX_SMALL_TABLE_ROWS:
        return "smooth", "The table has few rows, and smooth regressions make the most of them."
    n_columns = len(schema.nodes)
    numbers = [name for name in schema.nodes if schema.named[name].span is not None]
    is_numeric = len(numbers) >= MIN_NUMERIC_SHARE * n_columns
    if is_numeric and rows * n_columns <= MAX_NUMERIC_CELLS:
        return "smooth", "The table is mostly numbers, which smooth regressions suit."
    return "boosted", "The table is large, and boosted trees learn from many rows quickly."


def choose_model(request: FitRequest, engine: str) -> FitRequest:
    """The request, with the rows to learn from, its `choice` of model, and the `reasons`."""
    is_number = not request.target.levels
    is_treated = Role.TREATMENT in request.roles
    is_effect = request.is_declared and is_treated

    # Every engine. What the treatment causes keeps all its rows, and so its exact effect.
    if not is_treated and signs.is_trait(request):
        reason = "It stays the same within people, so it is learned from as many rows as people."
        request = _decide(_counting_people(request), reason)
    if engine not in ("smooth", "boosted"):
        return request

    # Trees, unless causal answers rest on the column.
    bears_answers = is_effect or (request.is_declared and (is_number or request.is_treatment))
    is_continued = request.is_continued and is_number
    if engine == "boosted" and not (bears_answers or is_continued):
        request = _decide(request, family="trees")
        if request.parents and len(request.rows) > MAX_TREE_ROWS:
            request = _decide(request, _sampling_reason(MAX_TREE_ROWS), sampled_rows=MAX_TREE_ROWS)
        if is_treated:
            reason = "The treatment may affect it, so its sure parents always get weights."
            request = _decide(request, reason, protects_effect=True)
        if is_number and signs.is_heaped(request.y, request.shared):
            reason = "It is heaped on a few values, so no trend may move it off them."
            request = _decide(request, reason, may_detrend=False)
        return request
    if engine == "boosted":
        reason = "Causal answers rest on it, and trees flatten an effect, so it is a regression."
        if is_continued:
            reason = "It stays close to a level of its own, which a regression follows best."
        request = _decide(request, reason)

    # A regression: its rows, and how it holds its parents.
    most_rows = _max_effect_rows(request) if is_effect else MAX_REGRESSION_ROWS
    if is_continued and not is_effect:
        most_rows = MAX_CONTINUED_ROWS
    if len(request.rows) > most_rows:
        request = _decide(request, _sampling_reason(most_rows))
    request = _random_rows(request, most_rows)
    parents = choose_parents(request)
    reasons = explain_parents(request, parents)
    request = _decide(request, *reasons, family="regression", parents=parents)
    if not is_number or not request.parents:
        return request

    # A number with parents: its candidates, how its mean is fitted, and what it must keep.
    is_skewed = signs.is_skewed_amount(request.y)
    if is_skewed and signs.looks_like_count(request.y):
        reason = "It looks like a skewed count, so a negative binomial is tried first."
        request = _decide(request, reason, may_be_count=True)
    if is_skewed and request.y.min() > 0:
        reason = "It is skewed and always positive, so parents may multiply it."
        request = _decide(request, reason, may_be_logged=True)
    elif not is_treated and signs.spans_magnitudes(request.y):
        reason = "It spans orders of magnitude, so parents may multiply it."
        request = _decide(request, reason, may_be_logged=True)
    elif signs.ends_abruptly(request.y):
        reason = "It ends abruptly, so parents may act on its ranks."
        request = _decide(request, reason, may_be_ranked=True)
    # What the treatment affects keeps least squares, since an effect is a difference of means.
    if not is_treated and len(request.rows) >= MIN_ROWS_FOR_NOISE_SHAPE:
        reason = "It has enough rows for the shape of its noise to guide the fit."
        request = _decide(request, reason, uses_noise_shape=True)
    arm = signs.arm_parent(request)
    if arm is not None:
        reason = "The treatment may affect it, so each arm keeps its real mean."
        request = _decide(request, reason, arm=arm)
    return request


def _decide(request: FitRequest, *reasons: str, **decisions: Any) -> FitRequest:
    """The request with further reasons, and with these fields of its choice set."""
    choice = replace(request.choice, **decisions)
    return replace(request, choice=choice, reasons=request.reasons + reasons)


def _counting_people(request: FitRequest) -> FitRequest:
    """The request on as many rows as there are people, since a trait's repeats are no evidence.

    A model that took them for evidence would learn each person by heart. The rows are evenly
    spaced among the people, so frequent visitors keep their weight.
    """
    owners = request.people[request.rows]
    n_people = len(np.unique(owners))
    by_person = np.argsort(owners, kind="stable")
    places = (np.arange(n_people) + 0.5) * len(owners) / n_people
    return request.on(by_person[places.astype(int)])


def _max_effect_rows(request: FitRequest) -> int:
    features = USUAL_FEATURES + sum(request.levels)
    return max(MAX_EFFECT_CELLS // features, MAX_REGRESSION_ROWS)


def _random_rows(request: FitRequest, most: int) -> FitRequest:
    shuffled = np.random.default_rng(request.seed).permutation(len(request.rows))
    return request.on(shuffled[:most])


def _sampling_reason(most: int) -> str:
    return f"It has many rows, so each fit takes a random sample of at most {most:,}."
