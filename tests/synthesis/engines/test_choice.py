"""Which model a column gets, and what its mechanism then says of itself."""

import numpy as np
import pandas as pd
import pytest

from causynth import Synthesizer
from causynth.synthesis.engines import load_engine
from causynth.synthesis.engines.base import FitRequest, Role, Variable
from causynth.synthesis.engines.choice import choose_engine, choose_model
from causynth.synthesis.engines.model_choice import ModelChoice, ParentChoice
from causynth.synthesis.engines.parent_choice import for_split

ROWS = 600


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def x(rng):
    return rng.normal(size=ROWS)


def number(values, role=Role.LIKELY, name="x"):
    return Variable(name, np.asarray(values, dtype=float), 0, role)


def category(codes, role=Role.LIKELY, name="group"):
    return Variable(name, np.asarray(codes, dtype=float), int(max(codes)) + 1, role)


def treatment(rows=ROWS):
    return category(np.arange(rows) % 2, Role.TREATMENT, "treated")


def chosen(target, *parents, engine="smooth", shared=(), people=None, is_declared=False):
    rows = np.arange(len(target.values))
    people = rows if people is None else people
    request = FitRequest(target, parents, rows, np.array(shared), 0, is_declared, people=people)
    return choose_model(request, engine)


def described(target, *parents, engine="smooth"):
    module = load_engine(engine)
    (mechanism,) = module.fit([chosen(target, *parents, engine=engine)], module.Options())
    return mechanism.describe()


def test_a_root_needs_no_reasons(rng):
    request = chosen(number(rng.lognormal(size=ROWS)))
    assert request.choice == ModelChoice(family="regression")
    assert request.reasons == ()


@pytest.mark.parametrize(
    ("values", "may_be_count", "may_be_logged"),
    [
        ([1, 2, 3, 4, 5], False, False),  # Not skewed.
        ([0, 0, 0, 1, 7], True, False),
        ([1, 1, 1, 2, 8], True, True),
        ([1.5, 1.5, 1.5, 2.5, 8], False, True),
        ([0, 0, 0, 10, 70], False, False),  # Not in steps of one.
        ([-1, -1, -1, 0, 7], False, False),
    ],
)
def test_the_candidates_of_a_number(x, values, may_be_count, may_be_logged):
    choice = chosen(number(np.resize(values, ROWS)), number(x)).choice
    assert (choice.may_be_count, choice.may_be_logged) == (may_be_count, may_be_logged)


def test_few_rows_get_the_plainest_model(x):
    request = chosen(number(np.resize([1, 1, 1, 2, 8], 30)), number(x[:30]))
    assert request.choice == ModelChoice(family="regression")


def test_an_outcome_keeps_least_squares_and_its_arms_means(x, rng):
    y = number(rng.normal(size=ROWS))
    plain = chosen(y, number(x)).choice
    outcome = chosen(y, number(x), treatment()).choice
    assert (plain.uses_noise_shape, plain.arm) == (True, None)
    assert (outcome.uses_noise_shape, outcome.arm) == (False, 1)


@pytest.mark.parametrize(
    ("kind", "parent", "is_declared", "family"),
    [
        (number, treatment(), False, "trees"),
        (number, number(np.arange(ROWS)), True, "regression"),
        (category, number(np.arange(ROWS)), True, "trees"),
        (category, treatment(), True, "regression"),
    ],
)
def test_causal_answers_do_not_rest_on_trees(kind, parent, is_declared, family):
    target = kind(np.arange(ROWS) % 3)
    request = chosen(target, parent, engine="boosted", is_declared=is_declared)
    assert request.choice.family == family


def test_a_rating_is_not_detrended(x):
    rating = number(np.arange(ROWS) % 5)
    assert not chosen(rating, number(x), engine="boosted", shared=range(5)).choice.may_detrend
    assert chosen(rating, number(x), engine="boosted").choice.may_detrend


def test_an_effect_is_learned_from_more_rows_than_other_columns(rng):
    y = number(rng.normal(size=30_000))
    assert len(chosen(y, treatment(30_000)).rows) == 20_000
    assert len(chosen(y, treatment(30_000), is_declared=True).rows) == 30_000


@pytest.mark.parametrize("engine", ["smooth", "boosted", "dagaf", "a new one"])
def test_a_trait_is_learned_once_for_each_person(x, rng, engine):
    people = np.arange(ROWS) // 4
    height = number(rng.normal(size=ROWS)[people])
    request = chosen(height, number(x), engine=engine, people=people)
    assert sorted(people[request.rows]) == list(range(ROWS // 4))
    assert "within people" in request.reasons[0]

    assert len(chosen(number(x), engine=engine, people=people).rows) == ROWS
    assert len(chosen(height, treatment(), engine=engine, people=people).rows) == ROWS


def test_another_engine_gets_only_the_generic_choices(x):
    request = chosen(number(np.exp(x)), treatment(), engine="a new one", is_declared=True)
    assert (request.choice, request.reasons) == (ModelChoice(), ())
    assert list(request.rows) == list(range(ROWS))


def test_a_confounder_is_held_in_full(x):
    hospital = np.arange(ROWS) // 12
    parents = [treatment(), category(hospital), number(hospital, name="code")]
    request = chosen(number(x), *parents, is_declared=True)
    assert request.choice.parents == ParentChoice(in_full=(1,), possible_codes=(2,), exposed=(1, 2))
    assert 'groups of "group", "code"' in " ".join(request.reasons)
    assert chosen(number(x), *parents).choice.parents == ParentChoice()


def test_a_cluster_trial_has_no_exposure(x):
    practice = np.arange(ROWS) // 12
    arm = category(practice % 2, Role.TREATMENT)
    request = chosen(number(x), arm, category(practice), is_declared=True)
    assert request.choice.parents == ParentChoice(in_full=(1,))


def test_only_sure_parents_bend_where_rows_are_few(x, rng):
    possible = [number(rng.normal(size=ROWS), Role.POSSIBLE) for _ in range(7)]
    request = chosen(category(np.arange(ROWS) % 3), number(x), *possible)
    assert request.choice.parents.straight == ()
    assert for_split(request, np.arange(300)).choice.parents.straight == tuple(range(1, 8))


def test_one_figure_of_a_group_does_not_bend_in_all_the_others(x, rng):
    year = np.arange(ROWS) % 30
    price_index = number(rng.normal(size=30)[year])
    parents = [number(x), number(year), number(year // 10, name="decade")]
    request = chosen(price_index, *parents)
    assert request.choice.parents == ParentChoice(redundant=(2,))
    assert len(request.rows) == ROWS
    assert request.reasons[0].endswith('may not bend: "decade".')
    assert chosen(number(rng.normal(size=ROWS)), *parents).choice.parents == ParentChoice()


@pytest.mark.parametrize("seed", range(3))
def test_the_numbers_of_a_few_large_groups_keep_their_spread(seed):
    rng = np.random.default_rng(seed)
    schools = rng.normal(size=(25, 1)) + rng.normal(size=(25, 5))
    real = pd.DataFrame(schools.round(3).repeat(20, axis=0)).add_prefix("school_")
    real["score"] = rng.normal(real["school_0"])
    synthetic = Synthesizer(seed=seed).fit(real).sample(4_000)
    assert list(synthetic.std()) == pytest.approx(list(real.std()), rel=0.15)


@pytest.mark.parametrize(
    ("rows", "dtype", "engine"),
    [(3_000, str, "smooth"), (3_001, str, "boosted"), (3_001, float, "smooth")],
)
def test_the_engine_suits_the_table(rng, rows, dtype, engine):
    values = rng.choice(["a", "b"], (200, 2)) if dtype is str else rng.normal(size=(200, 2))
    schema = Synthesizer().describe(pd.DataFrame(values))
    name, reason = choose_engine(schema, rows)
    assert name == engine
    assert reason.startswith("The table") and reason.endswith(".")


@pytest.mark.parametrize("engine", ["smooth", "boosted"])
def test_a_root_describes_itself(x, engine):
    assert described(category(np.arange(ROWS) % 3), engine=engine) == ["Its own shares."]
    assert described(number(x), engine=engine)[0].startswith("Its own distribution")


def test_a_regression_tells_which_candidate_won(x, rng):
    visits = rng.negative_binomial(3, 3 / (3 + np.exp(x)))
    cost = rng.lognormal(x, 0.5)
    fanning = rng.normal(x, np.exp(x / 2))
    assert "negative binomial" in described(number(visits), number(x))[0]
    assert "logarithm" in described(number(cost), number(x))[1]
    assert "Its spread changes with its parents." in described(number(fanning), number(x))
    assert described(category(x > 0), number(x))[0] == "Smooth logistic regression."


def test_trees_tell_whether_they_follow_a_trend(x, rng):
    close = described(number(rng.normal(x, 0.1)), number(x), engine="boosted")
    loose = described(number(rng.normal(x, 1.0)), number(x), engine="boosted")
    assert close[0] == loose[0] == "Boosted trees over narrow bins."
    assert "linear trend" in close[-1]
    assert "linear trend" not in loose[-1]
