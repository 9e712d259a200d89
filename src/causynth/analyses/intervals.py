"""Estimates with their 95% intervals."""

import math
from collections.abc import Callable
from typing import Self

from scipy.stats import t as student

from causynth.records import Record

CONFIDENCE = 0.95
"""The level at which trials report, and by which analysts will judge a release."""
MAX_LOG_RATIO = 300
"""A ratio is held within this logarithm, so that one without bound stays a finite number."""


class Interval(Record):
    """An estimate and its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        return self.high - self.value

    def mapped(self, rising: Callable[[float], float]) -> Self:
        return type(self)(value=rising(self.value), low=rising(self.low), high=rising(self.high))

    @classmethod
    def around(cls, value: float, standard_error: float, degrees_of_freedom: float) -> Self:
        """Student's interval."""
        margin = student.ppf((1 + CONFIDENCE) / 2, degrees_of_freedom) * standard_error
        return cls(value=value, low=value - margin, high=value + margin)


def as_ratio(of_logarithm: Interval) -> Interval:
    return of_logarithm.mapped(lambda end: math.exp(min(max(end, -MAX_LOG_RATIO), MAX_LOG_RATIO)))
