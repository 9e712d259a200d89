"""One quantity, as the real and the synthetic table give it."""

import numpy as np

from causynth.analyses.intervals import Interval
from causynth.records import Record
from causynth.text import number_text

MIN_RELATIVE_MARGIN = 1e-6
MIN_MARGIN = 1e-12
"""An outcome that its causes fix has an interval of no width, which rounding must not miss."""


class Compared(Record):
    real: Interval
    synthetic: Interval | None
    """None if the synthetic table has too few rows to estimate it."""
    tolerance: float
    """How far the two may differ: the margin of the real interval, when clustered by person."""
    is_ratio: bool = False
    """A ratio is estimated, and its `tolerance` is given, on the scale of logarithms."""

    @property
    def error(self) -> float:
        """How far the synthetic estimate is from the real one. 1 is the `tolerance`."""
        if self.synthetic is None:
            return np.inf
        real = self.linear(self.real).value
        synthetic = self.linear(self.synthetic).value
        return abs(synthetic - real) / (self.tolerance + self.rounding)

    @property
    def rounding(self) -> float:
        return MIN_RELATIVE_MARGIN * abs(self.linear(self.real).value) + MIN_MARGIN

    def linear(self, interval: Interval) -> Interval:
        """One of its intervals, on the scale on which it is symmetric."""
        return interval.mapped(np.log) if self.is_ratio else interval

    def spelled(self) -> str:
        """The end of a sentence that begins with "the"."""
        value, low, high = map(number_text, (self.real.value, self.real.low, self.real.high))
        real = f"{value} (95%: {low} to {high})"
        synthetic = "too few rows to estimate it"
        if self.synthetic is not None:
            synthetic = number_text(self.synthetic.value)
        return f"real table gives {real}, and the synthetic one {synthetic}."
