import pytest
from cohorts import cohort

from causynth import InputError, Synthesizer
from causynth.analyses.formulas import parse_formula


def spelled(terms):
    return [":".join(map(str, term)) for term in terms]


def test_products_expand_as_in_r():
    formula = parse_formula("log(y) ~ a * b * `c + d` + b:a + sqrt( e )")
    assert str(formula.response) == "log(y)"
    assert spelled(formula.terms) == [
        *["a", "b", "c + d", "sqrt(e)"],
        *["a:b", "a:c + d", "b:c + d"],
        "a:b:c + d",
    ]
    assert spelled(parse_formula("y ~ x + c | z + c").instruments) == ["z", "c"]
    assert spelled(parse_formula("y ~ x + a:b | z + b:a").instruments) == ["z", "a:b"]


@pytest.mark.parametrize(
    "term", ["__import__('os').getcwd()", "I(age ** 2)", "eval(age)", "age - 1", "", "`age"]
)
def test_a_formula_is_never_code(term):
    with pytest.raises(InputError, match="is not understood"):
        Synthesizer(analyses=[{"model": "linear", "formula": f"score ~ {term}"}])


@pytest.mark.parametrize(
    ("model", "formula", "message"),
    [
        ("linear", "score + age", 'one "~"'),
        ("cox", "days ~ age", 'needs an "event"'),
        ("iv", "score ~ pills", "has instruments"),
        ("linear", "score ~ agee", 'Did you mean "age"'),
        ("linear", "arm ~ age", "cannot be this model's response"),
        ("logistic", "stage ~ age", "not a column of yes and no"),
        ("poisson", "score ~ age", "cannot be negative"),
        ("linear", "score ~ log(arm)", "holds labels"),
        ("linear", "score ~ arm:age", "needs its main effects"),
        ("linear", "score ~ age + months", "cannot be estimated"),
        ("iv", "score ~ pills + age | sex", "cannot be estimated"),
        ("linear", "score ~ rare * sex", "fewer than 5 people"),
        ("linear", "score ~ first_100 + first_101", "fewer than 5 people"),
        ("linear", "score ~ C(grade)", "fewer than 5 people"),
        ("poisson", "one_event ~ age", "have one of its two results"),
        ("logistic", "late_death ~ C(stage)", "a level has no events"),
        ("linear", "score ~ score + age", "on both sides"),
        ("linear", "score ~ arm * C(stage) * sex * age", "would tell who is among 400 people"),
    ],
)
def test_an_analysis_that_cannot_be_had_is_refused(model, formula, message):
    real = cohort(0, rows=400)
    real["months"] = 12 * real["age"]
    real["rare"] = real.index < 7
    real["first_100"] = real.index < 100
    real["first_101"] = real.index < 101
    real["grade"] = real["stage"].mask(real.index < 4, 4)
    real["one_event"] = (real.index == 0).astype(int)
    real["late_death"] = (real["stage"] > 1) & (real["died"] == 1)
    with pytest.raises(InputError, match=message):
        Synthesizer(analyses=[{"model": model, "formula": formula}]).describe(real)
