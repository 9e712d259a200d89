"""The zeros that a workbook shows before a code, and that its number lacks.

Calamine gives no formats, so each kind of workbook is opened again for them.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree.ElementTree import iterparse

from causynth.errors import InputError
from causynth.reading.grid import HEADER_SEARCH_ROWS

_PADDING_FORMAT = r"0[0 -]*0"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_PARAGRAPH = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}p"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


def padding_formats(content: bytes, url: str, sheet: str) -> dict[int, str]:
    """By column, a format such as 00000. The kind of workbook need not be that of its name."""
    file = io.BytesIO(content)
    members = zipfile.ZipFile(file).namelist() if zipfile.is_zipfile(file) else []
    if "xl/workbook.bin" in members:
        raise InputError(
            f"{url} is a binary workbook, in which a code's leading zeros cannot be read. "
            "Save it as .xlsx."
        )
    formats_of = _xlsx_formats if members else _xls_formats
    if "content.xml" in members:
        formats_of = _ods_formats
    formats = {}
    for position, format in formats_of(content, sheet):
        pattern = re.sub(r'[\\"]', "", format)
        if re.fullmatch(_PADDING_FORMAT, pattern):
            formats[position] = pattern
    return formats


def padded(text: str, pattern: str) -> str:
    if not (text.isdecimal() and len(text) <= pattern.count("0")):
        return text
    return pattern.replace("0", "{}").format(*text.zfill(pattern.count("0")))


def _xlsx_formats(content: bytes, sheet: str) -> Iterator[tuple[int, str]]:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True)
    for row in book[sheet].iter_rows(min_row=1, max_row=HEADER_SEARCH_ROWS, min_col=1):
        for position, cell in enumerate(row):
            if cell.value is not None:
                yield position, cell.number_format or ""


def _xls_formats(content: bytes, sheet: str) -> Iterator[tuple[int, str]]:
    import xlrd

    book = xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())
    table = book.sheet_by_name(sheet)
    for row in range(min(table.nrows, HEADER_SEARCH_ROWS)):
        for position, cell in enumerate(table.row(row)):
            if cell.ctype == xlrd.XL_CELL_NUMBER:
                yield position, book.format_map[book.xf_list[cell.xf_index].format_key].format_str


def _ods_formats(content: bytes, sheet: str) -> Iterator[tuple[int, str]]:
    """Each number is stored beside its text as it is shown, which tells the format."""
    is_in_sheet = False
    position = 0
    with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open("content.xml") as file:
        for event, element in iterparse(file, events=("start", "end")):
            tag = element.tag.removeprefix(_TABLE)
            if (event, tag) == ("start", "table"):
                is_in_sheet = element.get(f"{_TABLE}name") == sheet
            elif (event, tag) == ("end", "table-row"):
                position = 0
                element.clear()
            elif event == "end" and tag.endswith("table-cell"):
                shown = element.findtext(_PARAGRAPH, "")
                is_number = element.get(f"{_OFFICE}value-type") == "float"
                repeats = int(element.get(f"{_TABLE}number-columns-repeated", 1))
                if is_in_sheet and is_number and shown.startswith("0"):
                    format = re.sub(r"\d", "0", shown)
                    yield from ((position + each, format) for each in range(repeats))
                position += repeats
