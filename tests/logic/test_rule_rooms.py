"""A rule's room for a number is just the values that do not break it."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from causynth.data.rules import Among, IfThen, RangeByLevel, Room, Within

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
