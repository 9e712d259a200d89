"""Streaming a CSV file, which may be compressed, as batches of text cells."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import clevercsv
import pyarrow as pa
import pyarrow.csv

from causynth.errors import InputError
from causynth.reading.batches import checked_names, text_batch
from causynth.reading.grid import HEADER_SEARCH_ROWS, find_header
from causynth.reading.text_files import TextFile

SEPARATORS = (",", ";", "\t", "|")
SNIFFED_CHARACTERS = 20_000
"""The separator is judged on so much of the file. Each candidate costs a parse of all of it."""
BLOCK_BYTES = 4 * 2**20
"""Parsed at a time. A row must fit in one block, and larger blocks take more memory."""

_JSON_OR_XML_START = r'\s*(?:[\[\s]*\{\s*"[^"]*"\s*:|[\[\s]+"|<[?!])'
"""How JSON and XML begin. Read as CSV, their first record would become the column names."""


def sniff_separator(file: TextFile) -> str:
    """A comma, unless the start of the file shows another separator."""
    with _as_csv(file), file.opened("rt") as text:
        lines = text.readlines(SNIFFED_CHARACTERS)
        filled = [line for line in lines if line.strip()]
        # A line such as "sep=;" is a note to Excel, and no row.
        start = "".join(line for line in filled if not line.startswith("sep="))
        if not start:
            return ","
        if "\0" in start:
            raise UnicodeError
        if re.match(_JSON_OR_XML_START, start):
            raise InputError(
                f"{file.url} holds JSON or XML, not CSV. Save the table as CSV or Parquet, or if "
                "it has one JSON object on each line, end its name in .jsonl."
            )
        dialect = clevercsv.Sniffer().sniff(start, delimiters=list(SEPARATORS))
    if dialect and dialect.delimiter:
        return dialect.delimiter
    return ","


def csv_batches(file: TextFile, separator: str, has_header: bool) -> Iterator[pa.Table]:
    rows, line_numbers = _first_rows(file, separator)
    header_index, header = find_header(rows, file.url, has_header)
    header_line = line_numbers[header_index]
    body = [row for row in rows[header_index + 1 :] if "".join(row).strip()]
    if body and all(_has_trailing_separator(row, header) for row in body):
        header.append("")
    names = checked_names(header)

    no_rows = pa.table(dict.fromkeys(names, pa.array([], pa.string())))
    yield text_batch(no_rows, header_line)
    if body:
        yield from _body_batches(file, separator, names, header_line)


def _first_rows(file: TextFile, separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows among which the header is sought, and the line on which each ends."""
    rows = []
    line_numbers = []
    with _as_csv(file), file.opened("rt") as text:
        reader = csv.reader(text, delimiter=separator)
        for row in islice(reader, HEADER_SEARCH_ROWS):
            rows.append(row)
            line_numbers.append(reader.line_num)
    return rows, line_numbers


def _has_trailing_separator(row: list[str], header: list[str]) -> bool:
    has_one_more_cell = len(row) == len(header) + 1
    return has_one_more_cell and not row[-1].strip()


def _body_batches(
    file: TextFile, separator: str, names: list[str], header_line: int
) -> Iterator[pa.Table]:
    """The rows below the header. One with too few or too many cells is refused, unless blank."""
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f' \t"{separator}'):
            ragged.append(row)
        return "error" if ragged else "skip"

    read_options = pyarrow.csv.ReadOptions(
        column_names=names,
        skip_rows=header_line,
        use_threads=False,
        block_size=BLOCK_BYTES,
        encoding=file.encoding,
    )
    parse_options = pyarrow.csv.ParseOptions(
        delimiter=separator,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=on_ragged,
    )
    all_as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))

    lines_read = header_line
    try:
        with file.opened("rb") as stream:
            for batch in pyarrow.csv.open_csv(stream, read_options, parse_options, all_as_text):
                yield text_batch(pa.Table.from_batches([batch]), lines_read)
                lines_read += len(batch)
    except pa.ArrowInvalid as error:
        if "UTF8" in str(error):
            raise UnicodeError from None
        if ragged:
            row = ragged[0]
            raise InputError(
                f"{file.url} line {row.number} has {row.actual_columns} cell(s), "
                f"but the header has {len(names)}. Mend or remove that line."
            ) from None
        raise InputError(
            f"{file.url} cannot be read as CSV after line {lines_read}. Look for an unclosed quote."
        ) from None


@contextmanager
def _as_csv(file: TextFile) -> Iterator[None]:
    try:
        yield
    except (csv.Error, clevercsv.Error):
        raise InputError(f"{file.url} cannot be read as CSV. Look for an unclosed quote.") from None
