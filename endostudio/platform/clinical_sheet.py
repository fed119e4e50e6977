"""Reads a clinical sheet, CSV or Excel, as people save it.

Three columns are taken, by their headings. Nothing else leaves this module, so a column of names
or birth dates cannot be stored whatever it is called.
"""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from openpyxl import load_workbook

from endostudio.platform.errors import TooLarge
from endostudio.vision.errors import BadInput
from endostudio.vision.text import text_of

MOST_BYTES = 5 * 10**6
MOST_UNPACKED_BYTES = 50 * 10**6
MOST_ROWS = 20_000
MOST_COLUMNS = 300
LONGEST_VALUE = 200
HEADER_WITHIN_ROWS = 30
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

# Matched against headings in lower case with only their letters left. Earlier patterns win, so a
# sheet with both "Patient" (the name) and "Pseudonym" is read by the pseudonym.
HEADINGS = {
    "patient": (
        r"(patient)?pseudonym|(patient|study|subject|case)code|studyid",
        r"(patient|subject|case|participant)(id|no|number)",
        r"patient|subject|case|participant",
        r"id|code",
    ),
    "site": (r"(anatomical|anatomic|tumou?r|lesion|biopsy)?(site|location)", r"subsite"),
    "histology": (
        r"(histology|histopathology|pathology)(result|diagnosis)?",
        r"(histological|histologic|final)?diagnosis",
    ),
}

Table = list[list[str]]


@dataclass(frozen=True)
class SheetRow:
    number: int
    patient: str
    site: str
    histology: str


@dataclass(frozen=True)
class Sheet:
    rows: list[SheetRow]
    ignored_columns: int


def read_sheet(content: bytes) -> Sheet:
    if len(content) > MOST_BYTES:
        raise TooLarge(f"A clinical sheet can be up to {MOST_BYTES // 10**6} MB.")
    is_workbook = content.startswith(WORKBOOK_SIGNATURES)
    tables = _worksheets(content) if is_workbook else _csv_readings(content)
    sheets = [sheet for table in tables if (sheet := _under_header(table, not is_workbook))]
    if not sheets:
        raise BadInput(
            'No header row was found. The sheet needs a "Patient" column, '
            'and a "Site" or "Histology" column.'
        )
    if is_workbook and len(sheets) > 1:
        raise BadInput("Several worksheets list patients. Save the one to use by itself.")
    if not sheets[0].rows:
        raise BadInput("The sheet has a header but no patients.")
    return sheets[0]


def _worksheets(content: bytes) -> list[Table]:
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if sum(member.file_size for member in members) > MOST_UNPACKED_BYTES:
            raise TooLarge("This workbook is too large. Save the patient list by itself.")
        book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        return [list(_worksheet_rows(sheet)) for sheet in book.worksheets]
    except BadInput:
        raise
    except Exception:
        # openpyxl passes on whatever its zip and XML readers raise.
        raise BadInput("This workbook is damaged or has a password. Save it as .xlsx.") from None


def _worksheet_rows(sheet: Any) -> Iterator[list[str]]:
    # Some programs state a wrong size, and formatting alone can stretch it to a million rows.
    sheet.reset_dimensions()
    for row in sheet.iter_rows(values_only=True):
        cells = row[:MOST_COLUMNS]
        yield [_text(cell) for cell in cells] if any(cell is not None for cell in cells) else []


def _csv_readings(content: bytes) -> Iterator[Table]:
    """The file as split by each separator. Only the right one yields our header."""
    text = text_of(content)
    if text is None:
        raise BadInput("This file is neither CSV text nor an Excel workbook.")
    for separator in ",;\t|":
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            yield [[_text(cell) for cell in row] for row in reader]
        except csv.Error:
            raise BadInput(f"Line {reader.line_num} is not valid CSV.") from None


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    text = unicodedata.normalize("NFKC", "" if cell is None else str(cell))
    return " ".join(re.sub(r"[\x00-\x1f]", " ", text).split())


def _under_header(table: Table, is_csv: bool) -> Sheet | None:
    for position, header in enumerate(islice(table, HEADER_WITHIN_ROWS)):
        columns = _columns(header)
        if "patient" in columns and len(columns) > 1:
            ignored = sum(map(bool, header)) - len(columns)
            return Sheet(list(_rows(table, position, columns, is_csv)), ignored)
    return None


def _columns(header: list[str]) -> dict[str, int]:
    words = [re.sub(r"\(.*?\)|[^a-z]", "", heading.lower()[:80]) for heading in header]
    columns = {}
    for name, patterns in HEADINGS.items():
        for pattern in patterns:
            found = [at for at, word in enumerate(words) if re.fullmatch(pattern, word)]
            if len(found) > 1:
                raise BadInput(
                    f"Columns {found[0] + 1} and {found[1] + 1} could both be the {name}. "
                    "Rename or remove one."
                )
            if found:
                columns[name] = found[0]
                break
    return columns


def _rows(
    table: Table, header_at: int, columns: dict[str, int], is_csv: bool
) -> Iterator[SheetRow]:
    header = table[header_at]
    body = [
        (number, cells)
        for number, cells in enumerate(table, start=1)
        if number > header_at + 1 and any(cells) and cells != header
    ]
    if len(body) > MOST_ROWS:
        raise TooLarge(f"A clinical sheet can have up to {MOST_ROWS:,} rows.")
    for number, cells in body:
        if is_csv and any(cells[len(header) :]):
            raise BadInput(f"Row {number} has more cells than the header. Is a quote missing?")
        values = {name: cells[at] if at < len(cells) else "" for name, at in columns.items()}
        if max(map(len, values.values())) > LONGEST_VALUE:
            raise BadInput(f"Row {number} has a value of over {LONGEST_VALUE} characters.")
        site, histology = values.get("site", ""), values.get("histology", "")
        # A note or a total under the table fills one cell and describes no patient.
        if site or histology:
            yield SheetRow(number, values["patient"], site, histology)
