"""Reading a sheet of an Excel or OpenDocument workbook as text cells."""

import datetime
import io
from collections.abc import Iterator

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from causynth.errors import InputError
from causynth.reading.batches import checked_names, text_batch
from causynth.reading.grid import HEADER_SEARCH_ROWS, find_header
from causynth.reading.padding import padded, padding_formats
from causynth.storage import read_bytes
from causynth.text import quoted


def workbook_batches(url: str, sheet: str | None, has_header: bool) -> Iterator[pa.Table]:
    """A workbook is read whole, so there is one batch."""
    content = read_bytes(url)
    chosen = _chosen_sheet(_sheets(content, url), url, sheet)
    rows = [list(map(_cell_text, row)) for row in chosen.to_python(skip_empty_area=False)]
    for position, pattern in padding_formats(content, url, chosen.name).items():
        for row in rows:
            row[position] = padded(row[position], pattern)
    header_index, header = find_header(rows[:HEADER_SEARCH_ROWS], url, has_header)
    lines_before_body = header_index + 1
    body = rows[lines_before_body:]
    columns = {}
    for position, name in enumerate(checked_names(header)):
        cells = [row[position] for row in body]
        columns[name] = pa.array(cells, pa.string())
    yield text_batch(pa.table(columns), lines_before_body)


def _chosen_sheet(sheets: dict[str, CalamineSheet], url: str, name: str | None) -> CalamineSheet:
    """The sheet of that name. Without a name, the only one with more than a row."""
    if name in sheets:
        return sheets[name]
    with_data = [title for title, sheet in sheets.items() if sheet.height > 1]
    choices = with_data or list(sheets)[:1]
    if name is not None or len(choices) > 1:
        raise InputError(
            f'{url} has the sheets {quoted(choices)}. Name one as "sheet" under "read".'
        )
    return sheets[choices[0]]


def _sheets(content: bytes, url: str) -> dict[str, CalamineSheet]:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return {
            name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        }
    except CalamineError:
        raise InputError(
            f"{url} is not a workbook, or is damaged or protected by a password."
        ) from None


def _cell_text(value: object) -> str:
    """A workbook holds whole numbers as floats, but 3.0 is to be read as the integer 3."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.timedelta) and value >= datetime.timedelta():
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return "{}:{:02}:{:02}".format(*divmod(minutes, 60), seconds)
    return str(value)
