"""The real and the synthetic rows that break one rule."""

from dataclasses import dataclass

from causynth.arrays import count_true
from causynth.checks.privacy.contrast import count_exceeds
from causynth.records import Array, Name
from causynth.text import quoted, yaml_text


@dataclass(frozen=True)
class Breaks:
    """The masks of the rows that break one rule."""

    columns: tuple[Name, ...]
    real: Array
    synthetic: Array
    remedy: str = 'Declare the rule under "rules".'
    beside: str = ""
    """What else the rule is about, in words."""
    table: str | None = None
    """Where the columns are, if they are in one of the judged table's children."""

    @property
    def title(self) -> str:
        own = quoted(self.columns)
        if self.table is not None:
            own = f'{own or "the rows"} of "{self.table}"'
        return " and ".join(filter(None, [f"that on {own}", self.beside]))

    @property
    def advice(self) -> str:
        setting = f"rules: {{ignore: [{yaml_text(list(self.columns))}]}}"
        where = "" if self.table is None else f' among the settings of "{self.table}"'
        return f"{self.remedy} If it is a coincidence, strike it out{where}: {setting}."

    def are_clear(self, alpha: float) -> bool:
        """A rule may be rare enough to be missing from real rows by chance, and fresh ones pass."""
        synthetic = count_true(self.synthetic), len(self.synthetic)
        return count_exceeds(*synthetic, count_true(self.real), len(self.real), 1, alpha)
