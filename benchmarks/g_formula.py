"""Always against never treating, where a confounder is itself changed by earlier treatment."""

import numpy as np
import pandas as pd
from common import arguments, in_parallel
from followed import FEEDBACK, feedback

from causynth import Synthesizer

DRAWN_PEOPLE = 10_000
PEOPLE_FOR_TRUTH = 400_000


def run(people: int, seed: int) -> dict:
    rng = np.random.default_rng(seed)
    table = feedback(rng, people)
    truth = np.diff([feedback(rng, PEOPLE_FOR_TRUTH, each)["outcome"].mean() for each in (0, 1)])[0]
    model = Synthesizer(seed=seed, **FEEDBACK).fit(table)
    never, always = (model.sample(people=DRAWN_PEOPLE, do={"drug": each}) for each in (0, 1))
    by_person = table.groupby("patient_id")
    slope = np.polyfit(by_person["drug"].mean(), by_person["outcome"].first(), 1)[0]
    effect = always["outcome"].mean() - never["outcome"].mean()
    return {
        "truth": truth,
        "plain regression": slope,
        "do": effect,
        "error": abs(effect / truth - 1),
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--people", type=int, default=2_000)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    cases = [(options.people, seed) for seed in range(options.seeds)]
    results = pd.DataFrame(in_parallel(run, cases, options.workers))
    print(results.agg(["mean", "min", "max"]).round(3).to_string())


if __name__ == "__main__":
    main()
