"""Rows from a file: JSON Lines, a JSON array, CSV, TSV or Parquet, gzipped or not."""

import csv
import gzip
import io
import itertools
import json
import re
import zlib
from collections.abc import Collection, Iterator
from typing import Any, BinaryIO

from packgate.core.errors import Invalid, TooLarge

MAX_BYTES = 256 * 2**20
MAX_ROWS = 200_000
MAX_DEPTH = 40

Row = dict[str, Any]
_NOT_BLANK = re.compile(r"\S")

csv.field_size_limit(MAX_BYTES)


def read_rows(file: BinaryIO, columns: Collection[str]) -> list[Row]:
    """`columns` are the names that the caller knows. They match in any letter case."""
    if (data := _unpacked(file)).startswith(b"PAR1"):
        rows = _parquet_rows(data)
    else:
        text = _text(data)
        rows = _json_rows(text) if text.lstrip().startswith(("{", "[")) else _table_rows(text, columns)
    found = list(itertools.islice(rows, MAX_ROWS + 1))
    if len(found) > MAX_ROWS:
        raise TooLarge(f"The file has more than {MAX_ROWS:,} rows.")
    if not found:
        raise Invalid("The file has no rows.")
    return [_named(row, number, columns) for number, row in enumerate(found, 1)]


def _unpacked(file: BinaryIO) -> bytes:
    data = file.read(MAX_BYTES + 1)
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Invalid(f"The gzip file is damaged: {error}") from error
    _require_size(len(data))
    return data


def _require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge(f"The file is larger than {MAX_BYTES // 2**20} MiB, unpacked.")


def _text(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise Invalid(f"The file is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error


def _parquet_rows(data: bytes) -> Iterator[Any]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        about = (file := ParquetFile(pyarrow.BufferReader(data))).metadata
        sizes = [about.row_group(index).total_byte_size for index in range(about.num_row_groups)]
        _require_size(sum(sizes))
        # A value that is stored once can fill every row, so no batch may be able to pass the limit.
        unpacked = 0
        for batch in file.iter_batches(min(1024, MAX_BYTES // max([1, *sizes]))):
            _require_size(unpacked := unpacked + batch.nbytes)
            yield from map(_as_json, batch.to_pylist())
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise Invalid(f"The Parquet file cannot be read: {error}") from error


def _as_json(value: Any) -> Any:
    """Parquet gives every row every field, with null or NaN where it had none."""
    if isinstance(value, dict):
        return {
            name: _as_json(inner) for name, inner in value.items() if inner is not None and inner == inner
        }
    if isinstance(value, list | tuple):
        return [_as_json(inner) for inner in value]
    if isinstance(value, bytes):
        return value.decode()
    return value if isinstance(value, str | int | float | None) else str(value)


def _json_rows(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder()
    position = 0
    while found := _NOT_BLANK.search(text, position):
        start = found.start()
        try:
            value, position = decoder.raw_decode(text, start)
            if "\\ud" in text[start:position].lower():
                json.dumps(value, ensure_ascii=False).encode()  # half an emoji is JSON, and yet no text
        except UnicodeEncodeError as error:
            line = text.count("\n", 0, start) + 1
            raise Invalid(f"The value at line {line} has half a character, a lone surrogate.") from error
        except ValueError as error:
            raise Invalid(f"The file is not valid JSON: {error}.") from error
        except RecursionError as error:
            raise TooLarge(f"The file is nested more than {MAX_DEPTH} levels deep.") from error
        yield from value if isinstance(value, list) else [value]


def _table_rows(text: str, columns: Collection[str]) -> Iterator[Row]:
    if not text.strip():
        return
    lines = io.StringIO(text).readlines()
    # The header is the early line that names most known columns, under the separator that shows them.
    known, skipped, separator = max(
        (sum(cell.strip(' "\n').lower() in columns for cell in line.split(separator)), -index, separator)
        for index, line in enumerate(lines[:20])
        for separator in ",;\t|"
    )
    if not known:
        raise Invalid(f"The file is neither JSON nor a table with a column such as {next(iter(columns))!r}.")
    if separator not in lines[-skipped]:
        separator = ","
    spaced = f"{separator} " in lines[-skipped]
    table = _with_quotes_doubled("".join(lines[-skipped:]), separator)
    reader = csv.reader(io.StringIO(table), delimiter=separator, strict=True, skipinitialspace=spaced)
    try:
        header = [name.strip() for name in next(reader)]
        if twice := [name for name in header if name and header.count(name) > 1]:
            raise Invalid(f"The header names {twice[0]!r} twice.")
        for cells in reader:
            filled = [
                (name, cell) for name, cell in itertools.zip_longest(header, cells) if (cell or "").strip()
            ]
            if any(name is None for name, _ in filled):
                raise csv.Error(f"more cells than the header has. Quote text that contains {separator!r}")
            if filled and len(cells) < len(header) and len(filled) == 1:
                raise csv.Error("one cell, where the header has several")
            if filled and [cell.strip() for cell in cells] != header:
                yield {name: cell for name, cell in filled if name}
    except csv.Error as error:
        raise Invalid(f"Line {reader.line_num - skipped}: {error}.") from error


def _with_quotes_doubled(table: str, separator: str) -> str:
    """People type "a "b" c". A pair of quotes that opens after a space, and ends no cell, is text."""
    end = f"{re.escape(separator)}\\n"
    phrase = f'(?<= )"[^"{end}][^"\\n]*+"(?=[^{end}])'
    quoted = re.compile(f'(?<![^{end}])"((?:[^"]++|""|{phrase})*+)"(?![^{end}])')

    def doubled(cell: re.Match[str]) -> str:
        if '"' not in cell[1].replace('""', ""):
            return cell[0]
        return '"{}"'.format(re.sub('""?', '""', cell[1]))

    return quoted.sub(doubled, table)


def _named(row: Any, number: int, columns: Collection[str]) -> Row:
    if not isinstance(row, dict):
        raise Invalid(f"Row {number} is not an object.")
    level = [row]
    for _ in range(MAX_DEPTH):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        if not (level := [child for child in children if isinstance(child, dict | list)]):  # type: ignore[misc]
            break
    else:
        raise TooLarge(f"Row {number} is nested more than {MAX_DEPTH} levels deep.")
    named = {}
    for key, value in row.items():
        name = key.strip().lower() if key.strip().lower() in columns else key
        if name in named:
            raise Invalid(f"Row {number} names {name!r} twice.")
        if value is not None:
            named[name] = value
    return named
