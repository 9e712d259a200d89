"""A rule's room for a number is just the values that do not break it."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causynth import InputError, Synthesizer
from causynth.data.rules import Among, IfThen, RangeByLevel, Room, Within
from causynth.synthesis.sampling import sample_values

NUDGE = 0.01
ends = st.integers(-6, 6).map(float)


@st.composite
def ranges(draw, columns):
    weights = tuple(draw(st.sampled_from([-1.0, 1.0])) for _ in columns)
    end = {draw(st.sampled_from(["low", "high"])): draw(ends)}
    return Within(columns=columns, weights=weights, strict=draw(st.booleans()), **end)


levels = st.lists(ends, min_size=1, max_size=4).map(lambda keys: Among.values_of("c", keys))
rules = st.one_of(
    ranges(("x", "y")),
    ranges(("x", "y", "c")),
    st.builds(IfThen, when=levels.map(lambda clause: [clause]), then=ranges(("y", "x"))),
    st.builds(IfThen, when=ranges(("x",)).map(lambda clause: [clause]), then=levels),
    ends.map(
        lambda low: RangeByLevel(
            columns=("c", "x"), levels=[0.0], lows=[low, -np.inf], highs=[low + 3, np.inf]
        )
    ),
)


@given(rule=rules, seed=st.integers(0, 100))
def test_the_room_is_what_keeps_the_rule(rule, seed):
    rng = np.random.default_rng(seed)
    values = {name: rng.integers(-6, 7, 200).astype(float) for name in "xyc"}
    values["y"][:20] = np.nan
    low, high = Room.free(200).within(rule.room("x", values, NUDGE))
    is_inside = (values["x"] >= low) & (values["x"] <= high)
    assert np.array_equal(is_inside, ~rule.broken(values))


@pytest.mark.parametrize("observed", [True, False])
def test_only_a_declared_range_that_no_row_can_keep_stops_the_drawing(observed):
    rng = np.random.default_rng(0)
    model = Synthesizer().fit(pd.DataFrame(rng.normal(size=(50, 2)), columns=["a", "b"])).model
    rules = [Within(columns=("a",), low=1e6, observed=observed)]
    schema = model.table_schema.model_copy(update={"rules": rules})
    draw = partial(sample_values, model.model_copy(update={"table_schema": schema}), 5, rng, {})
    if observed:
        assert len(draw()["a"]) == 5
    else:
        with pytest.raises(InputError, match='keep the rule on "a"'):
            draw()
