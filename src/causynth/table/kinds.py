"""What each column is, inferred from its header and its values."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from causynth.errors import InputError
from causynth.records import Array, Name
from causynth.table.dtypes import Dtype
from causynth.table.settings import Kind

FEW_LEVELS = 12
COMMON = 5

_PERSON = r"(?:patient|pat|pt|person|subject|u?subj|participant|individual|respondent|member|client|customer|user)"
_PERSON_ID = re.compile(
    rf"(?:.* )?(?:{_PERSON} ?(?:id|no|nr|num|number|key|code)|pid ?\w*|mrn|ssn|nhs ?(?:no|number))|id|{_PERSON}"
)
_ID = re.compile(r"(?:.* )?(?:id|uuid|guid|identifier)|id .*|unnamed \d+|index|row ?(?:no|num|number|names?)?")
_CONTACT = re.compile(
    rf"(?:.* )?(?:(?:first|last|full|given|family|middle|maiden|sur|fore|nick|{_PERSON}) ?name"
    r"|e ?mail(?: address)?|(?:tele)?phone(?: number| no)?|mobile|address|street|iban|passport)|name"
)
_CODE = re.compile(r"(?:.* )?(?:code|zip|zipcode|postcode|fips|icd ?\d*)")
_CALENDAR = re.compile(r"(?:.* )?(?:year|age|month|week|day)s?")
_YES_NO = [{"yes", "no"}, {"y", "n"}, {"true", "false"}, {"t", "f"}, {"m", "f"}, {"male", "female"}]


def infer_kind(series: pd.Series, dtype: Dtype) -> Kind:
    header, present = _words(series.name), series.dropna()
    if dtype.family == "boolean":
        return "boolean"
    values = present.astype(str) if dtype.family == "text" else pd.Series(dtype.to_numbers(present))
    counts = values.value_counts().to_numpy()
    whole = dtype.family != "text" and bool((values % 1 == 0).all())
    if len(counts) > 2 and (dtype.family == "text" or (whole and dtype.family in ("number", "fixed"))):
        mostly_distinct = len(counts) > len(values) / 2
        # A header such as "member" or "phone" may also stand over a few labels, such as types.
        many = mostly_distinct or len(counts) > FEW_LEVELS
        if (_PERSON_ID.fullmatch(header) and (many or header.endswith("id"))) or (
            _ID.fullmatch(header) and mostly_distinct
        ):
            return "id"
        if _CONTACT.fullmatch(header) and (many or header.endswith("name")):
            return "id" if whole else "text"
        if whole and _numbers_rows(values.to_numpy()) and not _CALENDAR.fullmatch(header):
            return "id"
        if _CODE.fullmatch(header) or _ID.fullmatch(header):
            return "id" if counts.max() == 1 and _ID.fullmatch(header) else "category"
        if dtype.family == "text" and mostly_distinct and counts[counts >= COMMON].sum() < len(values) / 2:
            return "id" if counts.max() == 1 and _look_like_keys(values) else "text"
    if dtype.family == "text":
        return "boolean" if is_yes_no(set(values)) else "category"
    if _has_few_levels(counts) or (dtype.categories is not None and not dtype.is_time):
        return "boolean" if set(values) == {0, 1} else "category"
    if dtype.is_time:
        return "date" if whole else "timestamp"
    return "integer" if whole else "decimal"


def check_kind(name: Name, kind: Kind, dtype: Dtype, series: pd.Series) -> None:
    """Refuse a declared kind that the column's values cannot have."""
    numeric = dtype.family in ("number", "fixed", "duration", "boolean")
    fits = {
        "integer": lambda: numeric and not (dtype.to_numbers(series.dropna()) % 1).any(),
        "decimal": lambda: numeric,
        "date": lambda: dtype.is_time,
        "timestamp": lambda: dtype.is_time,
        "boolean": lambda: series.nunique() <= 2,
    }
    if kind in fits and series.notna().any() and not fits[kind]():
        raise InputError(f'Column "{name}" is declared as {kind}, but holds other values. Correct its kind.')


def is_yes_no(labels: set[str]) -> bool:
    return {label.casefold() for label in labels} in _YES_NO


def find_person(frame: pd.DataFrame, kinds: Mapping[Name, Kind]) -> Name | None:
    """The id that tells which rows belong to one person, if any person has several."""
    ids = {name: frame[name].nunique() for name, kind in kinds.items() if kind == "id"}
    named = [name for name in ids if _PERSON_ID.fullmatch(_words(name)) and _words(name) != "id"]
    repeating = [name for name in named or ids if ids[name] < frame[name].count()]
    return max(repeating, key=ids.__getitem__, default=None)


def _words(header: object) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(header))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def _has_few_levels(counts: Array) -> bool:
    rare = counts[counts < COMMON]
    common = len(counts) - len(rare)
    if len(counts) <= 2 or (common <= FEW_LEVELS and rare.sum() < COMMON):
        return True
    return len(counts) <= FEW_LEVELS and len(rare) <= common and rare.sum() <= counts.sum() / 5


def _numbers_rows(values: Array) -> bool:
    """Whether whole numbers are labels of rows: never equal, where measurements so dense would be."""
    gaps = np.diff(np.sort(values))
    if not gaps.all():
        return False
    long_and_even = values.min() >= 1e7 and len(f"{values.min():.0f}") == len(f"{values.max():.0f}")
    return bool((gaps == 1).all() or (gaps == 1).sum() >= 15 or long_and_even)


def _look_like_keys(values: pd.Series) -> bool:
    head = values.head(1_000)
    return bool(head.str.fullmatch(r"[\w./:-]+").all() and head.str.contains(r"\d").mean() > 0.9)
