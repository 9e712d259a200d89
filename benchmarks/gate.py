"""How often the audit passes honest tables and holds leaking ones."""

from itertools import chain, product

import numpy as np
import pandas as pd
from common import arguments, in_parallel
from leaky import KINDS, jittered, memorising_tree, mixed_in, on_frames, table

from causynth import Synthesizer, audit
from causynth.checks.gate import judge_attacks
from causynth.checks.privacy.refitting import procedure_of
from causynth.checks.privacy.rehearsal import Rehearsal
from causynth.checks.settings import GateSettings
from causynth.data.dataset import Dataset
from causynth.studies.trial import simulate_trial


def one_split(kind: str, seed: int) -> list[tuple]:
    rng = np.random.default_rng(seed)
    train = table(kind, 500, rng)
    holdout = table(kind, 500, rng)
    fresh = table(kind, 500, rng)
    tables = {
        "fresh real rows": fresh,
        "copy": train,
        "jittered copy": jittered(train, rng),
        "10% real rows": mixed_in(train, fresh),
        "memorising tree": memorising_tree(train, rng),
    }
    return [
        (kind, name, audit(train, rows, holdout, fidelity=False).verdict)
        for name, rows in tables.items()
    ]


def memorise(members: pd.DataFrame, rows: int, seed: int) -> pd.DataFrame:
    """The tree takes no gaps, so -1 stands in for them."""
    drawn = memorising_tree(members.fillna(-1), np.random.default_rng(seed))
    return drawn.replace(-1, np.nan)


def small_trial(rows: int, seed: int) -> list[tuple]:
    frame = simulate_trial(rows, np.random.default_rng(seed))
    model = Synthesizer(treatment="treated", outcome="sbp_12_weeks", randomized=True).fit(frame)
    real = Dataset.of(frame, model.model.table_schema)
    rehearsal = Rehearsal(real, GateSettings(), seed=seed, scored=False)
    procedures = {"default": procedure_of(model, real), "memorising tree": on_frames(memorise)}
    return [
        (f"{rows} rows", name, judge_attacks(rehearsal.run(procedure)).verdict)
        for name, procedure in procedures.items()
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("part", choices=["split", "small"])
    parser.add_argument("--seeds", type=int, help="by default, 100 for split and 20 for small")
    parser.add_argument("--rows", type=int, nargs="+", default=[20, 50, 100, 200])
    options = parser.parse_args()
    if options.part == "split":
        cases = product(KINDS, range(options.seeds or 100))
        verdicts = in_parallel(one_split, cases, options.workers)
    else:
        cases = product(options.rows, range(options.seeds or 20))
        verdicts = in_parallel(small_trial, cases, options.workers)
    results = pd.DataFrame(chain.from_iterable(verdicts), columns=["table", "generator", "verdict"])
    print(pd.crosstab([results["table"], results["generator"]], results["verdict"]))


if __name__ == "__main__":
    main()
