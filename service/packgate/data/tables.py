"""Rows from a table with a header: CSV with any common separator, or a spreadsheet."""

import csv
import io
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, time
from itertools import islice, zip_longest
from typing import Any

from packgate.core.errors import Invalid

# How far down a header may lie, under titles and empty rows.
HEADER_ROWS = 50
SEPARATORS = ",;\t|"

Cells = Sequence[str]

csv.field_size_limit(2**30)


def lines_of(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig")


def csv_rows(data: bytes, needed: Collection[str]) -> Iterator[dict[str, str]]:
    """The header is the first row that names a needed column."""
    early = list(islice(lines_of(data), HEADER_ROWS))
    if not any(line.strip() for line in early):
        return
    for skipped, line in enumerate(early):  # noqa: B007
        named = {one: _named(line.split(one), needed) for one in SEPARATORS}
        if any(named.values()):
            break
    else:
        raise _no_header([early[0].strip()], needed)
    separator = max(SEPARATORS, key=lambda one: (named[one], one in line))
    lines = islice(lines_of(_with_quotes_doubled(data, separator)), skipped, None)
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=f"{separator} " in line)
    try:
        header = _header(next(reader))
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise csv.Error(f"more cells than the header has. Quote text that contains {separator!r}")
            if len(cells) < len(header) and sum(bool(cell.strip()) for cell in cells) == 1:
                raise csv.Error("one cell, where the header has several")
            if row := _row(header, cells):
                yield row
    except csv.Error as error:
        raise Invalid(f"Line {reader.line_num + skipped}: {error}.") from error


def _with_quotes_doubled(table: bytes, separator: str) -> bytes:
    """People type "a "b" c". A pair of quotes that opens after a space, and ends no cell, is text."""
    end = f"{re.escape(separator)}\\r\\n"
    phrase = f'(?<= )"[^"{end}][^"\\r\\n]*+"(?=[^{end}])'
    quoted = re.compile(f'(?<![^{end}])"((?:[^"]++|""|{phrase})*+)"(?![^{end}])'.encode())

    def has_typed_quotes(cell: re.Match[bytes]) -> bool:
        return b'"' in cell[1].replace(b'""', b"")

    def doubled(cell: re.Match[bytes]) -> bytes:
        return b'"%s"' % re.sub(b'""?', b'""', cell[1]) if has_typed_quotes(cell) else cell[0]

    # Most tables need no change, and then no copy.
    return quoted.sub(doubled, table) if any(map(has_typed_quotes, quoted.finditer(table))) else table


def unpacked_size(workbook: bytes) -> int:
    try:
        with zipfile.ZipFile(io.BytesIO(workbook)) as parts:
            return sum(part.file_size for part in parts.infolist())
    except zipfile.BadZipFile as error:
        raise Invalid(f"The spreadsheet cannot be read: {error}.") from error


def sheet_rows(data: bytes, needed: Collection[str]) -> Iterator[dict[str, str]]:
    """Of the one visible sheet that has a header."""
    sheets = _sheets(data)
    found = {}
    for name, rows in sheets.items():
        headers = (number for number, cells in enumerate(rows[:HEADER_ROWS]) if _named(cells, needed))
        number = next(headers, None)
        if number is not None:
            found[name] = rows[number:]
    if not found:
        raise _no_header(next((cells for rows in sheets.values() for cells in rows), []), needed)
    if len(found) > 1:
        raise Invalid(f"The sheets {', '.join(map(repr, found))} all hold tasks. Save one to a file.")
    ((names, *rows),) = found.values()
    header = _header(names)
    return filter(None, (_row(header, cells) for cells in rows))


def _sheets(data: bytes) -> dict[str, list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets = {}
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            for about in workbook.sheets_metadata:
                if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                    sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=True)
                    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                    rows = [[_shown(value) for value in row] for row in values]
                    _fill_down(rows, sheet.merged_cell_ranges)
                    sheets[about.name] = rows
    except CalamineError as error:
        raise Invalid(f"The spreadsheet cannot be read: {error}.") from error
    return sheets


def _shown(value: Any) -> str:
    """As a spreadsheet shows a cell that has no format of its own."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, date | time):
        return value.isoformat()
    return str(getattr(value, "value", value)).replace("\r\n", "\n")  # an error's value is "#N/A" or such


def _fill_down(rows: list[list[str]], merged: Iterable[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """A cell that is merged over several rows holds for each, though only the first stores it."""
    for (top, column), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row):
                row[column] = rows[top][column]


def _named(cells: Cells, needed: Collection[str]) -> int:
    """With none `needed`, any row of several cells can be the header."""
    if not needed:
        return max(0, sum(bool(cell.strip()) for cell in cells) - 1)
    return sum(cell.strip().strip('"').strip().lower() in needed for cell in cells)


def _no_header(first_row: Cells, needed: Collection[str]) -> Invalid:
    return Invalid(
        f"The file is neither JSON nor a table with a column such as {next(iter(needed), 'prompt')!r}. "
        f"It begins with {', '.join(first_row)[:200]!r}. Name its columns with a map, as in prompt=COLUMN."
    )


def _header(cells: Cells) -> list[str]:
    header = [name.strip() for name in cells]
    seen = set()
    for name in filter(None, header):
        if name in seen:
            raise Invalid(f"The header names {name!r} twice.")
        seen.add(name)
    return header


def _row(header: list[str], cells: Cells) -> dict[str, str]:
    """Empty for an empty row, and for the header again, as two files that were joined have it."""
    if [cell.strip().lstrip("\ufeff") for cell in cells] == header:
        return {}
    pairs = enumerate(zip_longest(header, cells, fillvalue=""), 1)
    return {name or f"column {number}": cell for number, (name, cell) in pairs if cell.strip()}
