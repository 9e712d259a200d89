"""Streaming a Stata, SPSS or SAS file, and reading its codebook."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat

# Unlike read_xport, this can give the codes of missing values.
from pyreadstat.pyreadstat import parser_entry_point

from causynth.data.limits import check_columns
from causynth.errors import InputError
from causynth.reading.batches import GAP_CODES
from causynth.reading.codebook import Code, Codebook, Entry, Package, code_text
from causynth.reading.epochs import EPOCHS
from causynth.storage import locate

BATCH_CELLS = 3_000_000
"""Each is a Python object at first. A compressed file is read from its start for every batch."""

FORMATS: dict[str, tuple[Package, Any]] = {
    "dta": ("stata", pyreadstat.read_dta),
    "sav": ("spss", pyreadstat.read_sav),
    "zsav": ("spss", pyreadstat.read_sav),
    "sas7bdat": ("sas", pyreadstat.read_sas7bdat),
    "xpt": ("sas", partial(parser_entry_point, parser_format="xport")),
}
_TITLES = {"stata": "Stata", "spss": "SPSS", "sas": "SAS"}


@dataclass(frozen=True)
class StatisticalFile:
    url: str
    suffix: str
    encoding: str | None

    @property
    def package(self) -> Package:
        return FORMATS[self.suffix][0]

    @cached_property
    def codebook(self) -> Codebook:
        meta = self._metadata
        entries = {
            name: Entry(
                label=meta.column_names_to_labels[name],
                format=meta.original_variable_types.get(name),
                measure=meta.variable_measure.get(name),
                value_labels=self._value_labels(name),
                missing_ranges=[(r["lo"], r["hi"]) for r in meta.missing_ranges.get(name, [])],
            )
            for name in meta.column_names
        }
        return Codebook(package=self.package, table_name=meta.table_name, entries=entries)

    def batches(self) -> Iterator[pa.Table]:
        names = self._metadata.column_names
        check_columns(names)
        yield self._batch({name: [] for name in names})
        limit = BATCH_CELLS // len(names)
        offset = 0
        while True:
            cells, _ = self._read(row_offset=offset, row_limit=limit)
            count = len(cells[names[0]])
            if count:
                yield self._batch(cells)
            offset += count
            if count < limit or offset == self._metadata.number_rows:
                return

    @cached_property
    def _metadata(self) -> Any:
        return self._read(metadataonly=True)[1]

    def _read(self, **options: Any) -> tuple[dict[str, list[Any]], Any]:
        """As lists. In a DataFrame, pyreadstat leaves some gaps beside a coded one unset."""
        filesystem, path = locate(self.url)
        options |= {
            "encoding": self.encoding,
            "disable_datetime_conversion": True,
            "user_missing": True,
        }
        try:
            with filesystem.open(path) as file:
                return FORMATS[self.suffix][1](file, output_format="dict", **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            if "encoding" in str(error) or "character set" in str(error):
                raise UnicodeError from None
            raise InputError(
                f"{self.url} is not a {_TITLES[self.package]} .{self.suffix} file, or is damaged."
            ) from None

    def _is_text(self, name: str) -> bool:
        return self._metadata.readstat_variable_types[name] == "string"

    def _value_labels(self, name: str) -> list[tuple[Code, str]]:
        labels = self._metadata.variable_value_labels.get(name, {})
        if self._is_text(name):
            return list(labels.items())
        return [(f".{c}" if isinstance(c, str) else c, text) for c, text in labels.items()]

    def _batch(self, cells: dict[str, list[Any]]) -> pa.Table:
        columns = {}
        for name, values in cells.items():
            series, codes = self._without_coded_gaps(name, pd.Series(values, dtype=object))
            columns[name] = self._typed(name, series)
            if codes.count():
                columns[f"{GAP_CODES}{name}"] = pa.array(codes, pa.string(), from_pandas=True)
        return pa.table(columns)

    def _without_coded_gaps(self, name: str, cells: pd.Series) -> tuple[pd.Series, pd.Series]:
        """The values, and the code of each that is missing with one."""
        if self._is_text(name):
            values = cells.astype(str).replace("", None)
            codes = pd.Series(None, cells.index, dtype=object)
        else:
            values = pd.to_numeric(cells, errors="coerce").astype(float)
            codes = cells[values.isna()].map(".{}".format, na_action="ignore").reindex(cells.index)
        codes = codes.astype(object)
        for low, high in self.codebook.entry(name).missing_ranges:
            is_missing = values.between(low, high)
            codes[is_missing] = values[is_missing].map(code_text)
            values = values.mask(is_missing)
        return values, codes

    def _typed(self, name: str, values: pd.Series) -> pa.Array:
        if self._is_text(name):
            return pa.array(values, pa.string(), from_pandas=True)
        epoch = EPOCHS[self.package]
        kind = epoch.kind_of(self.codebook.entry(name).format)
        if kind is not None:
            return pa.array(epoch.times(values.to_numpy(), kind), from_pandas=True)
        is_single = self._metadata.readstat_variable_types[name] == "float"
        return pa.array(values.astype(np.float32 if is_single else float), from_pandas=True)
