"""Writing a table for Stata, SPSS or SAS, with the labels, formats and codes of its codebook."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from causynth.data.dtypes import Dtype
from causynth.errors import InputError
from causynth.reading.codebook import PLAIN_GAP, Code, Codebook, Entry, Package, reasons_of
from causynth.reading.compounds import put_together
from causynth.reading.epochs import EPOCHS, TimeKind
from causynth.text import quoted

PACKAGES: dict[str, Package] = {"dta": "stata", "sav": "spss", "xpt": "sas"}
STATA_VERSION = 14
"""The first that holds Unicode."""
MAX_STATA_INTEGER = 2_147_483_620
MAX_LABEL_LENGTHS = {"stata": 80, "spss": 255, "sas": 255}
MAX_EXACT_INTEGER = 2**53
XPT_5_LENGTHS = {"name": 8, "label": 40, "text": 200}
"""Version 5, which every program reads, holds no more bytes. Otherwise version 8 is written."""

_TIME_KINDS: dict[str, TimeKind] = {
    "date": "date",
    "datetime": "datetime",
    "time": "duration",
    "duration": "duration",
}
_ODD_DIGITS = bytes.fromhex("9e3779b97f40")
_POWER_OF_WHOLE_DIGITS = bytes([64 + 14])
_REFUSALS = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError)


@dataclass(frozen=True)
class _Variable:
    cells: pd.Series
    entry: Entry
    tags: list[str]
    """The letters that stand for missing values among the cells."""


def statistical_bytes(frame: pd.DataFrame, codebook: Codebook, suffix: str) -> bytes:
    package = PACKAGES[suffix]
    variables = {}
    for name, cells in put_together(frame, codebook).items():
        entry = codebook.entry(name)
        if codebook.package != package:  # Another package's formats and codes mean nothing here.
            label = entry.label and entry.label[: MAX_LABEL_LENGTHS[package]]
            foreign: dict[str, Any] = {
                "label": label,
                "format": None,
                "missing_ranges": [],
                "gap_codes": [],
            }
            entry = entry.model_copy(update=foreign)
        variables[str(name)] = _variable(cells, frame.get(reasons_of(name)), entry, package)
    try:
        return _written(variables, package, codebook.table_name)
    except _REFUSALS:
        unfit = [name for name in variables if not _fits({name: variables[name]}, package)]
        cause = f"the column(s) {quoted(unfit)}" if unfit else "names that differ only in case"
        raise InputError(
            f"A .{suffix} file cannot hold {cause}. Use short names of letters, digits and _ "
            'that are no keywords, and finite numbers, or choose another "format".'
        ) from None


def _variable(
    cells: pd.Series, reasons: pd.Series | None, entry: Entry, package: Package
) -> _Variable:
    if entry.spelled_out is not None and package != "sas":  # XPT cannot label codes.
        cells = _as_codes(cells, entry.spelled_out)
    cells, time_format = _as_numbers_or_text(cells, entry, package)
    entry = entry.model_copy(update={"format": entry.format or time_format})
    is_text = cells.dtype == "str"
    if is_text and package != "sas":
        entry = entry.model_copy(update={"format": None})  # Its width may be too small now.
    if not entry.gap_codes:
        return _Variable(cells, entry, tags=[])

    codes = pd.Series(entry.gap_codes[0], cells.index)
    if reasons is not None:
        codes = reasons.where(reasons.isin(entry.gap_codes), codes)
    codes = codes[cells.isna() & (codes != PLAIN_GAP)]
    if package == "spss":
        return _Variable(cells.fillna(codes.astype(cells.dtype)), entry, tags=[])
    tags = [code.removeprefix(".") for code in entry.gap_codes if code != PLAIN_GAP]
    tagged = cells.astype(object)
    tagged[codes.index] = codes.str.removeprefix(".")
    return _Variable(tagged, entry, tags)


def _as_codes(labels: pd.Series, spelled_out: list[tuple[Code, str]]) -> pd.Series:
    """A level that was pooled has no code. Placeholders become their numbers."""
    if not spelled_out:
        return pd.to_numeric(labels.astype(str).str.extract(r"(\d+)$")[0])
    codes = labels.astype(object).map({label: code for code, label in spelled_out})
    return codes.infer_objects()


def _as_numbers_or_text(
    cells: pd.Series, entry: Entry, package: Package
) -> tuple[pd.Series, str | None]:
    """And the usual format, if they are times."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(object)
    dtype = Dtype.of(cells, declared="text")
    if dtype.family == "text":
        return cells.astype(str), None
    epoch = EPOCHS[package]
    if kind := _TIME_KINDS.get(dtype.family):
        if kind == "duration":
            times = pd.to_timedelta(cells.astype(str))
        else:
            times = pd.to_datetime(cells).dt.tz_localize(None)
        if kind == "datetime" and not entry.format and times.equals(times.dt.normalize()):
            kind = "date"
        return epoch.numbers(times, kind), epoch.countings[kind].usual_format

    numbers = pd.Series(dtype.to_numbers(cells), cells.index)
    is_integer = pd.api.types.is_integer_dtype(cells) or dtype.family == "boolean"
    largest = numbers.abs().max()
    if is_integer and largest > MAX_EXACT_INTEGER:
        return cells.astype(str), None
    if is_integer and package == "stata" and largest <= MAX_STATA_INTEGER:
        return cells.astype("Int64").astype(object).where(cells.notna(), None), None
    return numbers, "F16.0" if is_integer and package == "spss" else None


def _written(variables: dict[str, _Variable], package: Package, table_name: str | None) -> bytes:
    frame = pd.DataFrame({name: each.cells for name, each in variables.items()})
    entries = {name: each.entry for name, each in variables.items()}
    tags = {name: each.tags for name, each in variables.items() if each.tags}
    value_labels = {name: _value_labels(each, package) for name, each in variables.items()}
    common: dict[str, Any] = {
        "column_labels": {name: entry.label for name, entry in entries.items()},
        "variable_format": {name: each.format for name, each in entries.items() if each.format},
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        if package == "stata":
            common |= {"variable_value_labels": value_labels, "missing_user_values": tags}
            pyreadstat.write_dta(frame, path, version=STATA_VERSION, **common)
        elif package == "spss":
            common |= {"variable_value_labels": value_labels, **_of_spss(entries)}
            pyreadstat.write_sav(frame, path, **common)
        else:
            common["file_format_version"] = _xpt_version(variables)
            common["table_name"] = (table_name or "DATASET")[: XPT_5_LENGTHS["name"]]
            return _xpt_bytes(frame, path, tags, common)
        return path.read_bytes()


def _xpt_bytes(
    frame: pd.DataFrame, path: Path, tags: dict[str, list[str]], options: dict[str, Any]
) -> bytes:
    """pyreadstat cannot write .A to .Z, so each is written as an odd number, and then replaced.

    A number is a byte for its power of 16, and seven of digits. Such a gap is its letter and zeros.
    """
    digits = {tag: tag.encode() + _ODD_DIGITS for own in tags.values() for tag in own}
    numbers = {tag: float(int.from_bytes(each)) for tag, each in digits.items()}
    for name in tags:
        frame[name] = frame[name].replace(numbers).astype(float)
    pyreadstat.write_xport(frame, path, **options)
    content = path.read_bytes()
    for tag, each in digits.items():
        content = content.replace(_POWER_OF_WHOLE_DIGITS + each, tag.encode() + bytes(7))
    return content


def _fits(variables: dict[str, _Variable], package: Package) -> bool:
    try:
        return bool(_written(variables, package, None))
    except _REFUSALS:
        return False


def _value_labels(variable: _Variable, package: Package) -> dict[Code, str]:
    """Those that the package can hold. Stata labels only whole numbers and missing values."""
    is_text = variable.cells.dtype == "str"
    labels: dict[Code, str] = {}
    for code, label in variable.entry.value_labels:
        if isinstance(code, float) and not is_text:
            if code.is_integer() or package != "stata":
                labels[int(code) if code.is_integer() else code] = label
        elif isinstance(code, str) and code.removeprefix(".") in variable.tags:
            labels[code.removeprefix(".")] = label
        elif isinstance(code, str) and is_text and package != "stata":
            labels[code] = label
    return labels


def _of_spss(entries: dict[str, Entry]) -> dict[str, Any]:
    ranges = {
        name: [low if low == high else {"lo": low, "hi": high} for low, high in each.missing_ranges]
        for name, each in entries.items()
    }
    measures = {name: entry.measure for name, entry in entries.items() if entry.measure}
    return {"missing_ranges": ranges, "variable_measure": measures}


def _xpt_version(variables: dict[str, _Variable]) -> int:
    texts = [each.cells.dropna() for each in variables.values() if each.cells.dtype == "str"]
    entries = [each.entry for each in variables.values()]
    format_names = [(entry.format or "").rstrip("0123456789.") for entry in entries]
    pieces = {
        "name": [*variables, *format_names],
        "label": [entry.label or "" for entry in entries],
        "text": [text for cells in texts for text in cells.unique()],
    }
    fits = (len(text.encode()) <= XPT_5_LENGTHS[what] for what in pieces for text in pieces[what])
    return 5 if all(fits) else 8
