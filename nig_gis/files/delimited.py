"""CSV and tab-separated text as spreadsheets save it, read with every cell kept as text."""

import csv
import io
import re
from decimal import Decimal
from itertools import islice
from pathlib import Path

import pandas as pd

from nig_gis.core.errors import InputError
from nig_gis.files.formats import missing_error
from nig_gis.files.layer import unused_name
from nig_gis.files.sources import protect

SURPLUS = "surplus_cells"
"""A column that holds whatever a row has past the header's last cell, if any row has some."""

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"  # For a plain list, in which a comma parts no cells.
_MOST_ABOVE = 50  # Lines that are searched for the header, which may stand below titles.
_NEGATIVE = re.compile(r"-(0|[1-9]\d*)(\.\d+)?")


def is_delimited(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", ".tab", ".txt")


def same_heading(one: object, other: object) -> bool:
    return str(one).casefold().split() == str(other).casefold().split()


def read_delimited(path: Path, column: str, encoding: str | None = None) -> pd.DataFrame:
    """The rows below the first that has `column` as a cell, which also tells the delimiter."""
    protect(path)
    try:
        text = path.read_text(encoding or "utf-8-sig")
    except FileNotFoundError:
        raise missing_error(path) from None
    except (UnicodeError, LookupError):
        raise InputError(
            f"The text in {path} is not {encoding or 'UTF-8'}: save it as CSV UTF-8, or name its"
            " encoding, as in --encoding cp1252."
        ) from None
    lines = io.StringIO(text).readlines()
    top, delimiter = _find_header(lines, column, path)
    header, *rows = _rows(lines, top, delimiter, path)
    while not header[-1].strip():
        header.pop()
    names: list[str] = []
    for name in header:
        names.append(unused_name(name.strip() or "unnamed", names))
    width = len(names)
    cells = [[cell or None for cell in row[:width]] + [None] * (width - len(row)) for row in rows]
    table = pd.DataFrame(cells, columns=names, dtype="string")
    surplus = [
        delimiter.join(row[width:]) if "".join(row[width:]).strip() else None for row in rows
    ]
    return table.assign(**{SURPLUS: pd.array(surplus, "string")}) if any(surplus) else table


def with_negative_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Cells such as -33.90 as numbers with the same digits, which no CSV writer marks as text."""
    return table.astype(object).map(
        lambda cell: Decimal(cell) if isinstance(cell, str) and _NEGATIVE.fullmatch(cell) else cell
    )


def _find_header(lines: list[str], column: str, path: Path) -> tuple[int, str]:
    for number, line in enumerate(islice(lines, _MOST_ABOVE)):
        for delimiter in _DELIMITERS:
            cells = next(
                csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []
            )
            if any(same_heading(cell, column) for cell in cells):
                return number, delimiter if len(cells) > 1 else _NO_DELIMITER
    first = next((line.strip()[:200] for line in lines if line.strip()), None)
    held = "it is empty" if first is None else f"its first line is {first!r}"
    raise InputError(f"{path} has no column {column!r}: {held}.")


def _rows(lines: list[str], top: int, delimiter: str, path: Path) -> list[list[str]]:
    """Strictly, since a quote that is never closed would swallow the rows after it."""
    reader = csv.reader(lines[top:], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, done = [], 0
    try:
        for row in reader:
            done = reader.line_num
            if "".join(row).strip():
                rows.append(row)
    except csv.Error as error:
        raise InputError(
            f"Line {top + done + 1} of {path} is not CSV ({error}): check its quotes."
        ) from None
    return rows
