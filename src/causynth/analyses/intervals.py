"""Estimates with their 95% intervals."""

from typing import Self

from scipy.stats import t as student

from causynth.records import Record

CONFIDENCE = 0.95
"""The level at which trials report, and by which analysts will judge a release."""


class Interval(Record):
    """An estimate and its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        return self.high - self.value

    @classmethod
    def around(cls, value: float, standard_error: float, degrees_of_freedom: float) -> Self:
        """Student's interval."""
        margin = student.ppf((1 + CONFIDENCE) / 2, degrees_of_freedom) * standard_error
        return cls(value=value, low=value - margin, high=value + margin)
