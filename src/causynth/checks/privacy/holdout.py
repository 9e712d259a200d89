"""Attacking a given table, with real people whom its generator never saw."""

import numpy as np

from causynth.checks.fidelity.scores import held_out_scores
from causynth.checks.privacy.splits import MAX_ATTACKED_ROWS, Attacks, Targets
from causynth.checks.settings import GateSettings
from causynth.data.dataset import Dataset
from causynth.errors import InputError
from causynth.records import Name
from causynth.text import quoted
from causynth.threads import one_blas_thread


def attack_holdout(
    everyone: Dataset,
    member_rows: int,
    synthetic: Dataset,
    gate: GateSettings,
    target: Name | None,
    scored: bool,
) -> Attacks:
    """The first `member_rows` rows are the members'. If `scored`, fidelity is measured too."""
    is_member = np.arange(everyone.n_rows) < member_rows
    if np.intersect1d(everyone.people[is_member], everyone.people[~is_member]).size:
        raise InputError(
            f"The same {quoted(everyone.schema.people.columns)} is in the training rows and the "
            'holdout. Split by person, or set "person" to [] if no one has several rows.'
        )
    rng = np.random.default_rng(0)
    kept = everyone.sampled_rows_of_each([is_member, ~is_member], MAX_ATTACKED_ROWS, rng)
    real = everyone.take(kept)
    is_member = is_member[kept]
    scores = []
    with one_blas_thread():
        split = Targets(real, gate).attack(is_member, synthetic, rng)
        if scored:
            scores = held_out_scores(real, is_member, synthetic.matrix, target, rng)
    return Attacks(gate, [split], scores=scores)
