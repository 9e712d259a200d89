"""The tracing attack by someone with 10,000 rows of the population, beside the gate's verdict.

A person scores φ(x)ᵀ Σ⁻¹ (the synthetic mean of φ − the population's), where φ has the columns and
their products. The people who are not traced are 2,000 others. This shares no code with the gate.
"""

from itertools import combinations_with_replacement, product
from pathlib import Path

import numpy as np
import pandas as pd
from common import arguments, in_parallel
from sklearn.metrics import roc_auc_score

from causynth import Synthesizer, read_table
from causynth.checks.comparison import Comparison, in_one_part
from causynth.checks.gate import run_gate
from causynth.checks.privacy.refitting import procedure_of
from causynth.checks.privacy.rehearsal import Rehearsal
from causynth.checks.settings import GateSettings
from causynth.data.dataset import Dataset
from causynth.studies.trial import simulate_trial

ATTACKER_ROWS = 10_000
STRANGERS = 2_000
LEVELS = 2
"""The commonest of each label."""
RIDGE = 0.01
TRIAL = {"treatment": "treated", "outcome": "sbp_12_weeks", "randomized": True}


def population(name: str, rows: int, data: Path, rng: np.random.Generator) -> pd.DataFrame:
    if name == "trial":
        return simulate_trial(rows, rng).drop(columns="patient_id")
    return read_table(data / "tables" / "adult.csv").sample(rows, random_state=rng)


def features(table: pd.DataFrame, known: pd.DataFrame) -> np.ndarray:
    columns = []
    for name, reference in known.items():
        if pd.api.types.is_numeric_dtype(reference):
            reference = reference.astype(float)
            standard = (table[name].astype(float) - reference.mean()) / reference.std()
            columns.append(standard.fillna(0).to_numpy())
            continue
        for level in reference.value_counts().index[:-1][:LEVELS]:
            columns.append((table[name] == level).fillna(False).to_numpy(float))
    products = [first * second for first, second in combinations_with_replacement(columns, 2)]
    return np.column_stack(columns + products)


def traced(
    members: pd.DataFrame, strangers: pd.DataFrame, known: pd.DataFrame, released: pd.DataFrame
) -> float:
    reference = features(known, known)
    mean = reference.mean(axis=0)
    covariance = np.cov(reference.T)
    covariance += np.diag(RIDGE * covariance.diagonal() + 1e-9)
    direction = np.linalg.solve(covariance, features(released, known).mean(axis=0) - mean)
    scores = features(pd.concat([members, strangers]), known) @ direction
    return roc_auc_score(np.arange(len(scores)) < len(members), scores)


def verdict_of(model: Synthesizer, members: pd.DataFrame, released: pd.DataFrame) -> dict:
    real = Dataset.of(members, model.model.table_schema)
    gate = GateSettings()
    attacks = Rehearsal(real, gate, seed=model.recipe.seed, scored=False).run(
        procedure_of(model, real)
    )
    tables = [in_one_part(released)]
    result = run_gate(Comparison(real, tables, model.model.design, model.recipe, gate, attacks))
    found = {finding.id: finding.figure.value for finding in result.findings if finding.figure}
    return {
        "passed": result.may_release,
        "gate's tracing": found.get("tracing"),
        "gate's membership": found.get("membership"),
        "refits": len(attacks.splits),
        "held for": " ".join(reason.id for reason in result.reasons),
    }


def run(name: str, people: int, seed: int, data: Path, with_gate: bool) -> dict:
    rng = np.random.default_rng(seed)
    everyone = population(name, people + STRANGERS + ATTACKER_ROWS, data, rng)
    members = everyone[:people].reset_index(drop=True)
    others = everyone[people : people + STRANGERS], everyone[people + STRANGERS :]
    declared = {"person": [], "seed": seed} | (TRIAL if name == "trial" else {})
    model = Synthesizer(**declared).fit(members)
    released = model.sample(people)
    uncalibrated = Synthesizer(calibrate=False, **declared).fit(members).sample(people)
    result = {
        "table": name,
        "people": people,
        "real": traced(members, *others, members),
        "uncalibrated": traced(members, *others, uncalibrated),
        "release": traced(members, *others, released),
        "noise": model.model.calibration.blur.noise,
        "threshold": model.model.calibration.blur.threshold,
        "within budget": model.model.calibration.is_within_budget,
    }
    return result | verdict_of(model, members, released) if with_gate else result


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--tables", nargs="+", default=["trial", "adult"])
    parser.add_argument("--people", type=int, nargs="+", default=[50, 100, 300, 1_000])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0, help="it was developed from 100 on")
    parser.add_argument("--no-gate", action="store_true")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    cases = product(options.tables, options.people, seeds, [options.data], [not options.no_gate])
    results = pd.DataFrame(in_parallel(run, cases, options.workers))
    by_case = ["table", "people"]
    print(results.groupby(by_case).mean(numeric_only=True).round(3).to_string())
    if not options.no_gate:
        passed = results[results["passed"]].groupby(by_case)["release"]
        print(passed.agg(["size", "mean", "max"]).round(3).to_string())
        print(results[~results["passed"]].value_counts([*by_case, "held for"], sort=False))


if __name__ == "__main__":
    main()
