"""Numbers that a table holds as text, because of a unit, a limit of detection or a colon."""

from typing import Self

import numpy as np
import pandas as pd

from causynth.data.numerals import (
    MAX_LISTED_VALUES,
    all_match,
    are_codes,
    decimal_marks,
    parse_numbers,
)
from causynth.records import Array, Record

_UNIT = r"(?:[a-zµμ°%‰×/]|10[\^*])[^,;]{0,24}|[A-Z]\S{0,15}"
"""Such as mL/min/1.73 m2. The name of a street is none."""
_NUMERAL = r"[-+]?(?:\d(?:[\d.,]| \d{3})*\d?|[.,]\d+)(?:[eE][-+]?\d+)?"
READING = rf"(?P<sign>[<>≤≥]=?)? *(?:(?P<numeral>{_NUMERAL})(?P<plus>\+)?)?(?P<unit> ?(?:{_UNIT}))?"
"""Such as 84.4 kg, <5, 90+ or <LOD. It needs a sign or a numeral too."""
DURATION = r"\d+:[0-5]\d(?::[0-5]\d)?(?:\.\d+)?"
_BELOW = ("<", "≤")
_DAY_SECONDS = 86_400
_SIXTY = 60


def readings_of(text: pd.Series) -> pd.DataFrame:
    """The `sign`, `numeral` and `unit` of the cells that are readings. An absent part is ""."""
    parts = text.str.extract(f"^{READING}$").fillna("").astype(str)
    parts["sign"] = parts["sign"].mask(parts["plus"] != "", "≥")
    has_numeral = parts["numeral"] != ""
    parts["word"] = parts["unit"].mask(has_numeral, "")  # In <LOD, it is no unit.
    parts["unit"] = parts["unit"].where(has_numeral, "")
    return parts[has_numeral | (parts["sign"] != "")]


def units_of(readings: pd.DataFrame) -> pd.Series:
    """One spelling for "kg" and " KG", and for "year" and "years". A limit may go without."""
    units = readings["unit"][(readings["unit"] != "") | (readings["sign"] == "")]
    return units.str.lower().str.replace(r" |\Bs$", "", regex=True)


class Limit(Record):
    """A reading beyond a limit of detection, and the number that stands for it."""

    text: str
    number: float


class Readings(Record):
    unit: str = ""
    """With the space before it, if it has one."""
    decimal_mark: str = "."
    has_thousands_marks: bool = False
    places: int = 0
    has_fixed_places: bool = True
    limits: list[Limit] = []
    low: float = -np.inf
    high: float = np.inf
    """The limits that no measured number passes."""

    @classmethod
    def of(cls, cells: pd.Series) -> Self | None:
        """None unless the filled cells are many numbers in one unit, with a unit or a limit."""
        values = pd.Series(cells.value_counts().index).astype(str)  # The commonest first.
        if len(values) <= MAX_LISTED_VALUES or not all_match(values, READING):
            return None
        parts = readings_of(values)
        measured = parts[parts["sign"] == ""]
        units = units_of(parts)
        marks = decimal_marks(parts["numeral"][parts["numeral"] != ""])
        if len(parts) < len(values) or len(measured) < 2 or not marks:
            return None
        is_plain = (units == "").all() and len(measured) == len(parts)
        if is_plain or units.nunique() > 1 or are_codes(measured["numeral"]):
            return None

        mark = _decimal_mark(measured["numeral"], marks)
        places = _places(measured["numeral"], mark)
        notation = cls(
            unit=measured["unit"].iloc[0],
            decimal_mark=mark,
            has_thousands_marks=measured["numeral"].str.contains(f"[{_other(mark)}]").any(),
            places=places.max(),
            has_fixed_places=places.nunique() == 1,
        )
        return notation._with_limits(values, parts)

    def numbers(self, text: pd.Series) -> Array:
        """Raises ValueError for a cell that is no reading."""
        codes, distinct = pd.factorize(text)
        values = pd.Series(distinct).astype(str)
        parts = readings_of(values)
        if len(parts) < len(values):
            raise ValueError("not a reading")
        numbers = self._numerals(parts)
        known = readings_of(pd.Series([limit.text for limit in self.limits], dtype=str))
        stand_ins = dict(zip(self._keys(known), (each.number for each in self.limits), strict=True))
        for place, key in zip(parts.index, self._keys(parts), strict=True):
            if key[0]:
                numbers[place] = stand_ins.get(key, numbers[place] + key[0] * self._step / 2)
        return np.append(numbers, np.nan)[codes]

    def text(self, numbers: Array) -> pd.Series:
        spelled = {limit.number: limit.text for limit in self.limits}
        return pd.Series(numbers).map(
            lambda number: spelled.get(number) or self._spelled(number), na_action="ignore"
        )

    @property
    def _step(self) -> float:
        return 10.0**-self.places

    def _spelled(self, number: float) -> str:
        grouping = "," if self.has_thousands_marks else ""
        numeral = f"{number:{grouping}.{self.places}f}"
        if self.places and not self.has_fixed_places:
            numeral = numeral.rstrip("0").rstrip(".")
        if self.decimal_mark == ",":
            numeral = numeral.translate(str.maketrans(".,", ",."))
        return numeral + self.unit

    def _numerals(self, parts: pd.DataFrame) -> Array:
        numerals = parts["numeral"].replace("", "nan")
        return parse_numbers(numerals, self.decimal_mark).to_numpy(dtype=float, copy=True)

    def _keys(self, parts: pd.DataFrame) -> list[tuple[int, float, str]]:
        """Each cell's side of its limit (-1 or 1, or 0 without one), the limit, and its words."""
        sides = np.where(parts["sign"].str.startswith(_BELOW), -1, parts["sign"] != "")
        limits = np.nan_to_num(self._numerals(parts), nan=np.inf)
        words = parts["sign"].replace({"<=": "≤", ">=": "≥"}) + parts["word"].str.upper()
        return list(zip(sides.tolist(), limits.tolist(), words, strict=True))

    def _with_limits(self, values: pd.Series, parts: pd.DataFrame) -> Self:
        """A stand-in is one step beyond its limit, or half a step if that could be measured."""
        measured = self._numerals(parts[parts["sign"] == ""])
        outermost = {-1: measured.min(), 1: measured.max()}
        ends = {-1: -np.inf, 1: np.inf}
        limits: dict[tuple[int, float, str], Limit] = {}
        for text, key in zip(values, self._keys(parts), strict=True):
            side, edge, _ = key
            if not side or key in limits:
                continue
            edge = edge if np.isfinite(edge) else outermost[side]
            is_outermost = side * edge >= side * outermost[side]
            if is_outermost:
                ends[side] = side * min(side * edge, side * ends[side])
            stays_positive = not 0 < edge <= -side * self._step
            steps = 1 if is_outermost and stays_positive else 1 / 2
            distance = steps * min(self._step, abs(edge) or self._step)
            while _tidy(edge + side * distance) in [limit.number for limit in limits.values()]:
                distance /= 2
            limits[key] = Limit(text=text, number=_tidy(edge + side * distance))
        update = {"limits": list(limits.values()), "low": ends[-1], "high": ends[1]}
        return self.model_copy(update=update)


class Durations(Record):
    """Such as 46:25:00. They count in days, and two fields are taken for hours and minutes."""

    fields: int
    width: int
    """The fewest digits of the first field."""
    places: int
    """Of the last."""

    @classmethod
    def of(cls, cells: pd.Series) -> Self | None:
        values = cells.drop_duplicates().astype(str)
        if len(values) <= MAX_LISTED_VALUES or not all_match(values, DURATION):
            return None
        colons = values.str.count(":")
        if colons.nunique() > 1:
            return None
        return cls(
            fields=colons.iloc[0] + 1,
            width=values.str.find(":").min(),
            places=values.str.extract(r"\.(\d+)")[0].str.len().fillna(0).max(),
        )

    def numbers(self, text: pd.Series) -> Array:
        fields = text.astype(str).str.split(":", expand=True).astype(float)
        seconds = fields.to_numpy() @ float(_SIXTY) ** (2 - np.arange(fields.shape[1]))
        return seconds / _DAY_SECONDS

    def text(self, days: Array) -> pd.Series:
        in_last_field = days * _DAY_SECONDS / _SIXTY ** (3 - self.fields)
        return pd.Series(in_last_field.round(self.places)).map(self._spelled, na_action="ignore")

    def _spelled(self, count: float) -> str:
        first, last = divmod(count, _SIXTY)
        spelled = f":{last:0{2 + bool(self.places) + self.places}.{self.places}f}"
        if self.fields == 3:
            first, minutes = divmod(first, _SIXTY)
            spelled = f":{minutes:02.0f}{spelled}"
        return f"{first:0{self.width}.0f}{spelled}"


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _tidy(number: float) -> float:
    """Without the error of adding decimals."""
    return float(f"{number:.12g}")


def _places(numerals: pd.Series, mark: str) -> pd.Series:
    written = numerals.str.extract(rf"[{mark}](\d+)")[0].str.len().fillna(0)
    exponents = numerals.str.extract(r"[eE]([-+]?\d+)")[0].astype(float).fillna(0)
    return (written - exponents).clip(0)


def _decimal_mark(numerals: pd.Series, marks: set[str]) -> str:
    """A mark that could be either is taken as that which puts the unmarked numbers nearest."""
    if len(marks) == 1:
        return next(iter(marks))
    written = "," if numerals.str.contains(",").any() else "."
    is_marked = numerals.str.contains(f"[{written}]")
    sizes = parse_numbers(numerals, written).astype(float).abs()
    are_thousands = sizes[~is_marked].median() > np.sqrt(1_000) * sizes[is_marked].median()
    return _other(written) if are_thousands else written
