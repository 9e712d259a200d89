"""Simulated people over time, in clusters and in linked tables, whose truth is known."""

import numpy as np
import pandas as pd
from scipy.special import expit

VISITS = 4
LINKS = {
    "labs": {"key": "id", "time": "day"},
    "scripts": {"key": "id"},
    "doses": {"key": "script_id", "parent": "scripts"},
}


def clinic(rng, people):
    """Each has a level and a slope. A high marker brings drop-out, and nothing follows a death."""
    rows = []
    for person in range(people):
        arm, age = rng.integers(2), rng.integers(40, 80)
        level, slope = rng.normal(0, 1), rng.normal(0.3 - 0.3 * arm, 0.2)
        day = 0
        while day < 1_500:
            marker = 5 + level + slope * day / 365 + rng.normal(0, 0.5)
            died = rng.random() < 0.04
            rows.append((person + 1, arm, age, day, round(marker, 2), int(died)))
            if died or rng.random() < expit(2 * (marker - 7)):
                break
            day += rng.choice([182, 365, rng.integers(100, 400)])
    return pd.DataFrame(rows, columns=["patient_id", "arm", "age", "day", "marker", "died"])


def lag_correlation(table, name="marker", by="patient_id"):
    return table[name].corr(table.groupby(by)[name].shift())


def feedback(rng, people, treat=None):
    """The ill get the drug, and the drug makes them less ill next time. It lowers the outcome."""
    visits = []
    illness = rng.normal(size=people)
    burden = np.zeros(people)
    for visit in range(VISITS):
        drug = (rng.random(people) < expit(1.2 * illness)).astype(int)
        if treat is not None:
            drug = np.full(people, treat)
        burden += 2 * illness - 0.4 * drug
        cells = {"illness": illness.round(2), "drug": drug}
        visits.append(pd.DataFrame({"patient_id": range(people), "visit": visit, **cells}))
        illness = 0.7 * illness - 0.4 * drug + rng.normal(0, 0.7, people)
    table = pd.concat(visits).sort_values(["patient_id", "visit"], ignore_index=True)
    return table.assign(outcome=(burden + rng.normal(size=people)).round(2)[table.patient_id])


FEEDBACK = {"treatment": "drug", "outcome": "outcome", "covariates": ["illness", "visit"]}


def practices(rng, groups=40):
    sizes = rng.integers(15, 45, groups)
    group = np.repeat(np.arange(groups), sizes)
    arm = (np.arange(groups) % 2)[group]
    age = rng.integers(30, 85, len(group))
    sbp = 120 + 0.3 * age - 5 * arm + rng.normal(0, 6, groups)[group] + rng.normal(0, 10, len(age))
    names = [f"{each:02} Street Surgery" for each in group]
    return pd.DataFrame(
        {"practice": 100 + group, "name": names, "arm": arm, "age": age, "sbp": sbp.round()}
    )


def registry(rng, people):
    """The main table, and those of `LINKS`. Only people with diabetes have scripts."""
    main = pd.DataFrame({"id": np.arange(people) + 1, "age": rng.integers(30, 85, people)})
    main["diabetes"] = rng.random(people) < 0.35
    main["followed"] = rng.integers(200, 2_000, people)

    owner = np.repeat(np.arange(people), rng.poisson(main.followed / 300 * (1 + main.diabetes)))
    test = rng.choice(["glucose", "sodium"], len(owner))
    glucose = (5 + 3 * main.diabetes + rng.normal(0, 0.8, people)).to_numpy()[owner]
    value = np.where(test == "glucose", glucose, 140) + rng.normal(0, 0.5, len(owner))
    day = rng.integers(0, main.followed.to_numpy()[owner] + 1)
    labs = pd.DataFrame({"id": owner + 1, "day": day, "test": test, "value": value.round(1)})

    owner = np.repeat(np.arange(people), rng.poisson(2, people) * main.diabetes)
    scripts = pd.DataFrame({"script_id": [f"RX{each:05}" for each in range(len(owner))]})
    scripts = scripts.assign(id=owner + 1, drug=rng.choice(["metformin", "insulin"], len(owner)))
    script = np.repeat(scripts.index, rng.integers(1, 4, len(scripts)))
    amount = np.where(scripts.drug[script] == "insulin", 20, 500) * rng.uniform(1, 2, len(script))
    doses = pd.DataFrame({"script_id": scripts.script_id[script].to_numpy(), "mg": amount.round()})
    doses["id"] = scripts.id[script].to_numpy()
    return main, {"labs": labs, "scripts": scripts, "doses": doses}
