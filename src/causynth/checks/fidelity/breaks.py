"""The real and the synthetic rows that break one rule."""

from dataclasses import dataclass

from causynth.arrays import count_true
from causynth.checks.privacy.contrast import count_exceeds
from causynth.records import Array, Name
from causynth.text import quoted


@dataclass(frozen=True)
class Breaks:
    """The masks of the rows that break one rule."""

    columns: tuple[Name, ...]
    real: Array
    synthetic: Array
    remedy: str = 'Declare the rule under "rules".'
    beside: str = ""
    """What else the rule is about, in words."""

    @property
    def title(self) -> str:
        return " and ".join(filter(None, [f"that on {quoted(self.columns)}", self.beside]))

    def are_clear(self, alpha: float) -> bool:
        """A rule may be rare enough to be missing from real rows by chance, and fresh ones pass."""
        synthetic = count_true(self.synthetic), len(self.synthetic)
        return count_exceeds(*synthetic, count_true(self.real), len(self.real), 1, alpha)
