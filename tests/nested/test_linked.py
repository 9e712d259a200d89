"""A main table, its children and theirs are made up together."""

import numpy as np
import pandas as pd
import pytest
from followed import LINKS, registry

from causynth import InputError, Synthesizer, assess


@pytest.fixture(scope="module")
def real():
    main, linked = registry(np.random.default_rng(0), 600)
    return {"synthetic": main, **linked}


def fitted(tables, links=LINKS):
    return Synthesizer(linked=links).fit(
        tables["synthetic"], {name: tables[name] for name in links}
    )


@pytest.fixture(scope="module")
def model(real):
    return fitted(real)


@pytest.fixture(scope="module")
def made(model):
    return model.sample_tables(people=1_200)


def test_keys_are_fresh_and_whole(real, made):
    assert {name: table.dtypes.tolist() for name, table in made.items()} == {
        name: table.dtypes.tolist() for name, table in real.items()
    }
    assert (made["synthetic"].id.nunique(), made["scripts"].script_id.is_unique) == (1_200, True)
    assert made["labs"].id.isin(made["synthetic"].id).all()
    assert made["doses"].script_id.isin(made["scripts"].script_id).all()
    assert len(made["doses"].merge(made["scripts"], on=["script_id", "id"])) == len(made["doses"])
    assert not made["labs"].id.isin(real["labs"].id).any()


def test_children_follow_their_parents(real, made):
    def figures(tables):
        main = tables["synthetic"].set_index("id")
        labs = tables["labs"].join(main, on="id")
        counts = labs.id.value_counts().reindex(main.index, fill_value=0)
        glucose = labs[labs.test == "glucose"].sort_values(["id", "day"])
        own = glucose.value - glucose.groupby("diabetes").value.transform("mean")
        doses = tables["doses"].merge(tables["scripts"])
        assert (labs.day <= labs.followed).all()
        assert ((labs.value > 100) == (labs.test == "sodium")).all()
        assert ((doses.mg > 100) == (doses.drug == "metformin")).all()
        assert main.diabetes[tables["scripts"].id].all()
        return [
            *counts.groupby(main.diabetes).mean() / 8,
            counts.corr(main.followed),
            (counts == 0).mean(),
            *glucose.groupby("diabetes").value.mean() / 3,
            own.corr(own.groupby(glucose.id).shift()),
            len(tables["scripts"]) / len(main),
        ]

    assert figures(made) == pytest.approx(figures(real), abs=0.12)


def test_a_saved_model_draws_the_same_tables(model, tmp_path):
    model.save(tmp_path)
    again = Synthesizer.load(tmp_path).sample_tables(people=3)
    for name, table in model.sample_tables(people=3).items():
        pd.testing.assert_frame_equal(again[name], table)
    pd.testing.assert_frame_equal(model.sample(people=3), again["synthetic"])
    assert not len(model.sample_tables(people=5, given={"diabetes": False})["doses"])


@pytest.mark.parametrize(
    ("table", "change", "message"),
    [
        ("synthetic", lambda t: t[1:], r'"labs": \d+ row.* "id" is not in the parent'),
        ("synthetic", lambda t: pd.concat([t, t[:1]]), "repeated in its parent.* row 601"),
        ("labs", lambda t: t.assign(id=t.id.where(t.index != 2)), 'row 3, "id" is empty'),
        ("labs", lambda t: t[:12].assign(id=1), "fewer than 5 people"),
        ("labs", lambda t: t.drop(columns="id"), 'no column "id"'),
        ("labs", lambda t: t.assign(day=t.day.where(t.index != 2)), '"labs": time: "day" is empty'),
    ],
)
def test_broken_input_is_refused_by_cause(real, table, change, message):
    with pytest.raises(InputError, match=message):
        fitted(real | {table: change(real[table])})


def test_settings_and_tables_must_match(real):
    with pytest.raises(InputError, match='no table was given for "labs"'):
        Synthesizer(linked=LINKS).fit(real["synthetic"])
    for links in ({"../labs": {"key": "id"}}, {"doses": LINKS["doses"]}):
        with pytest.raises(InputError, match="linked table"):
            Synthesizer(linked=links)


def test_the_gate_looks_across_tables(real, made):
    def failures(**changed):
        findings = assess(real, made | changed, linked=LINKS).findings
        return {finding.id for finding in findings if finding.verdict == "fail"}

    assert failures() == set()
    assert failures(doses=made["doses"][:0]) == set()
    labs = made["labs"]
    strangers = np.random.default_rng(0).permutation(labs.id)
    broken = failures(labs=labs.assign(id=strangers), scripts=made["scripts"][5:])
    assert {"impossible_rows:labs", "keys:scripts"} <= broken


def test_copied_people_are_held_whatever_their_ids(real, made):
    main, linked = registry(np.random.default_rng(1), 600)
    links = {"labs": LINKS["labs"]}

    def moved(tables, by):
        return {name: tables[name].eval(f"id = id + {by}") for name in ("synthetic", "labs")}

    holdout = moved({"synthetic": main, **linked}, by=1_000)
    result = assess(moved(real, 0), moved(real, 5_000), holdout, linked=links)
    assert result.finding("trajectories").verdict == "fail"
    assert result.finding("table_trajectories").verdict == "fail"


def test_a_parent_unlike_all_who_have_rows_has_none():
    """Too few were never randomised to make a rule, and the visits repeat the arm in a code."""
    rng = np.random.default_rng(0)
    arms = [None] * 3 + ["placebo", "drug"] * 60
    people = pd.DataFrame({"id": range(1000, 1123), "arm": arms, "age": rng.integers(20, 80, 123)})
    randomised = people.dropna().sample(frac=0.8, random_state=0)
    visits = randomised.loc[randomised.index.repeat(2), ["id"]]
    visits["arm_code"] = people["arm"].map({"placebo": 1, "drug": 2})[visits.index].astype(int)
    visits["pulse"] = rng.integers(50, 100, len(visits))
    model = Synthesizer(linked={"visits": {"key": "id"}}).fit(people, {"visits": visits})
    tables = model.sample_tables(people=1_500)
    assert tables["synthetic"]["arm"].isna().any()
    joined = tables["visits"].merge(tables["synthetic"])
    assert joined["arm_code"].tolist() == joined["arm"].map({"placebo": 1, "drug": 2}).tolist()
