"""What is decided about a column's model before it is fitted. `choice.py` decides it."""

from dataclasses import dataclass
from typing import Literal

MAX_PARENT_LEVELS = 40
"""In a regression, a parent's commonest levels get a weight each, unless it is held in full. More
would tell rare levels apart, at a cost that grows as the square of the number of weights."""
MAX_TREE_ROWS = 60_000
"""The rows that one set of boosted trees learns from. It trades fine detail for time."""


@dataclass(frozen=True)
class ParentChoice:
    """How a regression holds the parents, which are named by their places in the request."""

    in_full: tuple[int, ...] = ()
    """The categories that keep even their rare levels."""
    possible_codes: tuple[int, ...] = ()
    """The numbers that may get a weight for each value, as a hospital's code should."""
    exposed: tuple[int, ...] = ()
    """The groupings whose groups' mean treatment gets a free weight (Mundlak 1978)."""
    crowded_out: tuple[int, ...] = ()
    """The possible parents, where parents are many and rows are few."""
    redundant: tuple[int, ...] = ()
    """The parents that are functions of another, of which the column is a function too."""

    @property
    def straight(self) -> tuple[int, ...]:
        """The parents that get no curve, no interaction and no say in the spread of the noise."""
        return self.crowded_out + self.redundant


@dataclass(frozen=True)
class ModelChoice:
    family: Literal["regression", "trees"] | None = None
    """None where the engine has only one kind of model."""

    # For a regression.
    parents: ParentChoice = ParentChoice()
    may_be_count: bool = False
    may_be_logged: bool = False
    may_be_ranked: bool = False
    """A number's candidates beside the additive model: a negative binomial, its logarithm, and
    its normal scores."""
    uses_noise_shape: bool = False
    """Whether a number's mean is fitted under its noise's learned density, not by least squares."""
    arm: int | None = None
    """The parent in each of whose levels a number keeps its real mean."""

    # For trees.
    sampled_rows: int | None = None
    """How many rows each set of trees takes, if not all."""
    may_detrend: bool = True
    """Whether the bins of a number may hold what is left after its linear trend."""
    protects_effect: bool = False
    """Whether the sure parents get weights of their own even where the trees find nothing."""
