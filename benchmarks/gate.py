"""How often the audit passes honest tables and holds leaking ones."""

from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
import pandas as pd
from common import arguments
from leaky import KINDS, jittered, memorising_tree, mixed_in, table

from causynth import Synthesizer, audit
from causynth.checks.privacy.rehearsal import Rehearsal, refitter
from causynth.checks.settings import GateSettings
from causynth.studies.trial import simulate_trial


def one_split(kind: str, seed: int) -> list[tuple]:
    rng = np.random.default_rng(seed)
    train, holdout, fresh = (table(kind, 500, rng) for _ in range(3))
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


def small_trial(rows: int, seed: int) -> list[tuple]:
    real = simulate_trial(rows, np.random.default_rng(seed))
    model = Synthesizer(treatment="treated", outcome="sbp_12_weeks", randomized=True).fit(real)
    rehearsal = Rehearsal(real, model.model.table_schema, GateSettings(), seed=seed, scored=False)
    generators = {
        "default": refitter(model),
        "memorising tree": lambda members, _, seed: memorising_tree(
            members.fillna(-1), np.random.default_rng(seed)
        ).replace(-1, np.nan),
    }
    return [
        (f"{rows} rows", name, rehearsal.run(generate).verdict)
        for name, generate in generators.items()
    ]


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("part", choices=["split", "small"])
    parser.add_argument(
        "--seeds", type=int, help="by default, 100 for one split and 20 for small trials"
    )
    parser.add_argument("--rows", type=int, nargs="+", default=[20, 50, 100, 200])
    options = parser.parse_args()
    run, cases, seeds = (
        (one_split, KINDS, 100) if options.part == "split" else (small_trial, options.rows, 20)
    )
    with ProcessPoolExecutor(options.workers) as pool:
        verdicts = pool.map(run, *zip(*product(cases, range(options.seeds or seeds)), strict=True))
        results = pd.DataFrame(
            [row for rows in verdicts for row in rows], columns=["table", "generator", "verdict"]
        )
    print(pd.crosstab([results["table"], results["generator"]], results["verdict"]))
