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
MAX_ROWS_OF_A_PERSON = 30

_PERSON = (
    r"(?:patient|pat|pt|person|subject|u?subj|participant|individual|respondent|member|client|customer|user"
    r"|employee|worker|student|pupil|child|resident|donor|applicant|volunteer|account)"
)
_PERSON_ID = re.compile(
    rf"(?:.* )?(?:{_PERSON} ?(?:id|no|nr|num|number|key|code)|pid ?\w*|mrn|ssn|nhs ?(?:no|number))|id|{_PERSON}"
)
_ID = re.compile(r"(?:.* )?(?:id|uuid|guid|identifier)|id .*|unnamed \d+|row ?(?:no|num|number|names?)?")
_GROUP = (
    r"(?:site|cent(?:re|er)|hospital|clinic|ward|practice|facility|school|region|state|province|county|district"
    r"|village|country|cluster|stratum|drug)"
)
_GROUP_ID = re.compile(rf"(?:.* )?{_GROUP} (?:id|no|nr|number)|{_GROUP}")
_WHOLE_NAME = re.compile(rf"(?:(?:full|{_PERSON}) ?)?name|(?:.* )?e ?mail(?: address)?")
_CONTACT = re.compile(
    rf"(?:.* )?(?:(?:first|last|full|given|family|middle|maiden|sur|fore|nick|{_PERSON}) ?name"
    r"|e ?mail(?: address)?|(?:tele)?phone(?: number| no)?|address|street|iban|passport)|name"
)
_CODE = re.compile(r"(?:.* )?(?:code|zip|zipcode|postcode|fips|icd ?\d*)")
_COUNTED = re.compile(r"(?:.* )?(?:year|age|month|week|day|rank)s?")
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
        if many and (_PERSON_ID.fullmatch(header) or (_ID.fullmatch(header) and not _GROUP_ID.fullmatch(header))):
            return "id"
        if re.fullmatch(rf"(?:.* )?{_PERSON} ?id", header):
            return "id"
        if _CONTACT.fullmatch(header) and (many or header.endswith("name")):
            return "id" if whole else "text"
        if whole and _GROUP_ID.fullmatch(header) and not mostly_distinct:
            return "category"
        if whole and _numbers_rows(values.to_numpy()) and not _COUNTED.fullmatch(header):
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
    numeric = dtype.family in ("number", "fixed", "duration", "time", "boolean")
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
    """The id, or else the name, that tells which rows belong to one person, if any person has several."""
    ids = [name for name, kind in kinds.items() if kind == "id"]
    named = [name for name in ids if _PERSON_ID.fullmatch(_words(name)) and _words(name) != "id"]
    names = [name for name, kind in kinds.items() if kind == "text" and _WHOLE_NAME.fullmatch(_words(name))]
    counts = {name: frame[name].nunique() for name in named or ids + names}
    repeating = [name for name in counts if counts[name] < frame[name].count()]
    return max(repeating, key=lambda name: (name in ids, counts[name]), default=None)


def hidden_ids(frame: pd.DataFrame, kinds: Mapping[Name, Kind]) -> list[Name]:
    """Categories that behave like people, whatever their header: many small groups, each with a number of its own."""
    head, found = frame.head(20_000), []
    numbers = [name for name, kind in kinds.items() if kind in ("integer", "decimal", "date")]
    for name in (name for name, kind in kinds.items() if kind == "category" and not _CODE.fullmatch(_words(name))):
        sizes = frame[name].value_counts()
        if numbers and len(sizes) > FEW_LEVELS and 2 <= sizes.median() <= MAX_ROWS_OF_A_PERSON:
            values = head[numbers].groupby(head[name], observed=True).nunique()
            if ((values.max() == 1) & (head[numbers].nunique() > len(values) / 2)).any():
                found.append(name)
    return found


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
    return bool((gaps == 1).all() or (gaps == 1).sum() >= 15)


def _look_like_keys(values: pd.Series) -> bool:
    head = values.head(1_000)
    return bool(head.str.fullmatch(r"[\w./:-]+").all() and head.str.contains(r"\d").mean() > 0.9)
