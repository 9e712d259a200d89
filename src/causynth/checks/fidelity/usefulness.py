"""Whether a synthetic table as a whole is like the real one: its scores, its dependence and its independences."""

import numpy as np
from scipy.stats import rankdata
from scipy.stats import t as student

from causynth.arrays import frequent_levels, indicators, some_rows
from causynth.checks.fidelity.learners import detection_auc, prediction_score
from causynth.checks.fidelity.measures import associations, cmd, kmtvd, nnaa
from causynth.checks.findings import FidelityScore, Finding, GateSettings, passes
from causynth.data.comparable import ComparedColumns
from causynth.graph.graph import CausalGraph
from causynth.records import Array, Name

MAX_ROWS = 5_000
MAX_NEIGHBOUR_ROWS = 2_000
MAX_INDEPENDENCES = 200
MIN_ROWS = 6
MIN_VARIED = 15
"""A dependence is not demanded if it rests on fewer rows that differ from a column's commonest value."""


def held_out_scores(
    members: Array,
    synthetic: Array,
    holdout: Array,
    space: ComparedColumns,
    target: Name | None,
    rng: np.random.Generator,
) -> list[FidelityScore]:
    """Each measure of the synthetic rows against the held-out ones, and of as many real members."""
    size, categorical = min(len(members), len(synthetic), len(holdout), MAX_ROWS), space.categorical
    if size < MIN_ROWS or not space.columns:
        return []
    members, synthetic, holdout = (
        rng.permutation(some_rows(rows, size, rng)) for rows in (members, synthetic, holdout)
    )
    column = space.names.index(target) if target in space.names else len(space.names) - 1
    measures = {
        ("CMD", "0"): lambda rows: cmd(holdout, rows, categorical),
        ("kMTVD", "0"): lambda rows: kmtvd(holdout, rows, categorical),
        ("NNAA", "0.5"): lambda rows: nnaa(
            holdout[:MAX_NEIGHBOUR_ROWS], rows[:MAX_NEIGHBOUR_ROWS], categorical
        ),
        ("Detection AUC", "0.5"): lambda rows: detection_auc(holdout, rows, categorical, rng),
        (
            f"Predicting {space.names[column]} ({'AUC' if categorical[column] else 'R²'})",
            "1",
        ): lambda rows: prediction_score(rows, holdout, categorical, column),
    }
    scores = {key: (measure(synthetic), measure(members)) for key, measure in measures.items()}
    return [
        FidelityScore(name=name, ideal=ideal, synthetic=a, real=b)
        for (name, ideal), (a, b) in scores.items()
        if None not in (a, b)
    ]


def judge_dependence(
    real: Array,
    synthetic: Array,
    space: ComparedColumns,
    settings: GateSettings,
    rng: np.random.Generator,
) -> Finding:
    """Over the pairs that clearly depend on each other, one less the synthetic error over that of shuffled columns."""
    truth, shuffled = (
        associations(rows, space.categorical) for rows in (real, rng.permuted(real, axis=0))
    )
    errors = np.square(associations(synthetic, space.categorical) - truth)
    present = 1.0 * ~np.isnan(real)
    together = (present.T @ present).clip(1) * min(len(synthetic) / len(real), 1)
    varied = np.array(
        [
            len(values) - np.unique(values, return_counts=True)[1].max() >= MIN_VARIED
            for values in real.T
        ]
    )
    clear = (
        np.triu(np.abs(truth - shuffled) > np.maximum(0.1, 4 / np.sqrt(together)), 1)
        * np.outer(varied, varied)
        > 0
    )
    if not clear.any():
        return Finding(
            check="Dependence",
            verdict="pass",
            detail="No two real columns clearly depend on each other.",
        )
    kept = 1 - np.sqrt(errors[clear].sum() / np.square(truth - shuffled)[clear].sum())
    a, b = np.unravel_index(np.argmax(errors * clear), errors.shape)
    return Finding(
        check="Dependence",
        verdict=passes(kept >= settings.min_dependence_kept),
        detail=f"{max(kept, 0):.0%} of the clear dependence between pairs of columns is kept. "
        "Shuffled columns keep none.",
        advice=f'The largest loss is between "{space.names[a]}" and "{space.names[b]}". '
        'Use the strategy "auto", or join them in the graph.',
    )


def independences(
    real: Array,
    synthetic: Array,
    space: ComparedColumns,
    graph: CausalGraph,
    rng: np.random.Generator,
) -> FidelityScore | None:
    """The share of the graph's independences that a partial rank correlation does not reject at 1%.

    Two columns without an edge are independent given the later one's neighbours before it.
    """
    order = [name for name in graph.topological_order() if name in space.names]
    arcs, unsure = graph.to_networkx(), {name for pair in graph.undirected for name in pair}
    claims = [
        [a, b, *(name for name in order[:i] if arcs.has_edge(name, b))]
        for i, b in enumerate(order)
        for a in order[:i]
        if not arcs.has_edge(a, b) and not (b in unsure and arcs.in_degree(b) > 2)
    ]
    size = min(len(real), len(synthetic), MAX_ROWS)
    if not claims or size < 20:
        return None
    chosen = [
        [space.names.index(name) for name in claims[i]]
        for i in rng.permutation(len(claims))[:MAX_INDEPENDENCES]
    ]
    shares = []
    for rows in (some_rows(each, size, rng) for each in (synthetic, real)):
        features = [
            indicators(values, frequent_levels(values, 8))
            if is_category
            else rankdata(np.nan_to_num(values, nan=np.inf))[:, None]
            for values, is_category in zip(rows.T, space.categorical, strict=True)
        ]
        shares.append(
            np.mean([_partial_p_value([features[j] for j in claim]) > 0.01 for claim in chosen])
        )
    return FidelityScore(
        name="Graph's independences that hold", synthetic=shares[0], real=shares[1], ideal="1"
    )


def _partial_p_value(features: list[Array]) -> float:
    pair = np.column_stack([features[0][:, 0], features[1][:, 0]])
    given = np.hstack([np.ones((len(pair), 1)), *features[2:]])
    a, b = (pair - given @ np.linalg.lstsq(given, pair)[0]).T
    freedom, size = len(a) - given.shape[1] - 1, np.linalg.norm(a) * np.linalg.norm(b)
    if freedom < 1 or size < 1e-6:
        return 1.0
    r = a @ b / size
    return float(2 * student.sf(abs(r) * np.sqrt(freedom / max(1 - r**2, 1e-12)), freedom))
