"""How Stata, SPSS and SAS count time, and which display formats mark a number as one."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from causynth.data.dtypes import DAY_MS
from causynth.reading.codebook import Package
from causynth.records import Array

TimeKind: TypeAlias = Literal["date", "datetime", "duration"]

SECOND_MS = 1_000


@dataclass(frozen=True)
class Counting:
    pattern: str
    """Of the formats."""
    unit_ms: int
    usual_format: str


@dataclass(frozen=True)
class Epoch:
    origin: str
    countings: dict[TimeKind, Counting]

    def kind_of(self, format: str | None) -> TimeKind | None:
        """A format that is not known leaves a plain number, which is written back as it was."""
        for kind, counting in self.countings.items():
            if re.fullmatch(counting.pattern, format or ""):
                return kind
        return None

    def times(self, numbers: Array, kind: TimeKind) -> Array:
        spans = np.round(numbers * self.countings[kind].unit_ms).astype("timedelta64[ms]")
        if kind == "duration":
            return spans
        moments = np.datetime64(self.origin, "ms") + spans
        return moments.astype("datetime64[D]") if kind == "date" else moments

    def numbers(self, times: pd.Series, kind: TimeKind) -> pd.Series:
        """`times` are naive timestamps, or durations."""
        spans = times.dt.as_unit("ms")
        if kind != "duration":
            spans = spans - np.datetime64(self.origin, "ms")
        return spans / np.timedelta64(self.countings[kind].unit_ms, "ms")


_WIDTH = r"\d*\.?\d*"
EPOCHS: dict[Package, Epoch] = {
    "stata": Epoch(
        "1960-01-01",
        {
            "date": Counting(r"%-?t?d.*", DAY_MS, "%td"),
            "datetime": Counting(r"%-?t[cC].*", 1, "%tc"),
            "duration": Counting("(?!)", 1, "%tcHH:MM:SS"),  # Stata has only moments.
        },
    ),
    "spss": Epoch(
        "1582-10-14",
        {
            "date": Counting(f"([AEJS]?DATE|MOYR|QYR|WKYR){_WIDTH}", SECOND_MS, "SDATE10"),
            "datetime": Counting(f"(DATETIME|YMDHMS){_WIDTH}", SECOND_MS, "DATETIME20"),
            "duration": Counting(f"[DM]?TIME{_WIDTH}", SECOND_MS, "TIME8"),
        },
    ),
    "sas": Epoch(
        "1960-01-01",
        {
            "date": Counting(
                "(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQ)[BCDNPS]?|MONYY|YYMON|JULIAN"
                f"|(WEEK|WORD)DAT[EX]|NLDATE|(IS|[BE])8601DA){_WIDTH}",
                DAY_MS,
                "DATE9",
            ),
            "datetime": Counting(
                f"(DATETIME|DATEAMPM|MDYAMPM|DTDATE|NLDATM|(IS|[BE])8601D[NTZ]){_WIDTH}",
                SECOND_MS,
                "DATETIME20",
            ),
            "duration": Counting(
                f"(TIME|TIMEAMPM|TOD|HHMM|MMSS|(IS|[BE])8601TM){_WIDTH}", SECOND_MS, "TIME8"
            ),
        },
    ),
}
