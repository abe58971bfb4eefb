"""Rows from a file: JSON Lines, a JSON array, CSV, TSV, a spreadsheet or Parquet, gzipped or not."""

import gzip
import json
import math
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from typing import Any, BinaryIO, TextIO

from packgate.core.errors import Invalid, TooLarge
from packgate.data import tables
from packgate.data.tasks import Written
from packgate.schemas.suites import Format

MAX_BYTES = 256 * 2**20
MAX_ROWS = 200_000
MAX_DEPTH = 40
CHUNK_CHARACTERS = 2**20

GZIP, PARQUET, XLSX, XLS = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# A small file that begins so may hold a great deal.
PACKED = (GZIP, PARQUET, XLSX, XLS)

Row = dict[str, Any]
_NOT_BLANK = re.compile(r"\S")


class Rows:
    """A file's rows, which are parsed one at a time, as often as they are asked for."""

    def __init__(self, file: BinaryIO, columns: Collection[str], needed: Collection[str]) -> None:
        """`columns` are the names that match in any letter case. A header has one that is `needed`."""
        self._data = _unpacked(file)
        self._columns, self._needed = columns, needed
        if self._data.startswith(PARQUET):
            self.format: Format = "Parquet"
        elif self._data.startswith((XLSX, XLS)):
            self.format = "spreadsheet"
        elif re.match(rb"(\xef\xbb\xbf)?\s*[\[{]", self._data):
            self.format = "JSON"
        else:
            self.format = "CSV"
        if self._data.startswith(XLSX):
            require_size(tables.unpacked_size(self._data))

    @property
    def is_table(self) -> bool:
        """Whether every value is a cell's text."""
        return self.format in ("CSV", "spreadsheet")

    def __iter__(self) -> Iterator[Row]:
        number = 0
        try:
            for number, row in enumerate(self._parsed(), 1):
                if number > MAX_ROWS:
                    raise TooLarge(f"The file has more than {MAX_ROWS:,} rows.")
                yield _named(row, number, self._columns)
        except UnicodeDecodeError as error:
            before = error.object[: error.start][-30:].decode(errors="ignore")
            raise Invalid(f"The file is not UTF-8 text, after {before!r}. Save it as UTF-8.") from error
        if not number:
            raise Invalid("The file has no rows.")

    def missing(self, columns: Iterable[str]) -> set[str]:
        """Those that no row has."""
        missing = set(columns)
        for row in self if missing else ():
            missing -= row.keys()
            if not missing:
                break
        return missing

    def _parsed(self) -> Iterator[Any]:
        if self.format == "Parquet":
            return _parquet_rows(self._data)
        if self.format == "spreadsheet":
            return tables.sheet_rows(self._data, self._needed)
        if self.format == "JSON":
            return _JsonValues(tables.lines_of(self._data)).rows()
        return tables.csv_rows(self._data, self._needed)


def read_rows(file: BinaryIO, columns: Collection[str]) -> list[Row]:
    return list(Rows(file, columns, columns))


def _unpacked(file: BinaryIO) -> bytes:
    is_gzip = file.read(len(GZIP)) == GZIP
    file.seek(0)
    try:
        data = (gzip.GzipFile(fileobj=file, mode="rb") if is_gzip else file).read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise Invalid(f"The gzip file is damaged: {error}") from error
    require_size(len(data))
    return data


def require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge(f"The file is larger than {MAX_BYTES // 2**20} MiB, unpacked.")


def _parquet_rows(data: bytes) -> Iterator[Any]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pyarrow.BufferReader(data))
        about = file.metadata
        sizes = [about.row_group(index).total_byte_size for index in range(about.num_row_groups)]
        require_size(sum(sizes))
        # A value that is stored once can fill every row, so no batch may be able to pass the limit.
        unpacked = 0
        for batch in file.iter_batches(min(1024, MAX_BYTES // max([1, *sizes]))):
            unpacked += batch.nbytes
            require_size(unpacked)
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


class _JsonValues:
    """JSON values one after another, of which an array stands for its items."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._decoder = json.JSONDecoder(parse_float=Written.parse, object_pairs_hook=_object)
        self._text, self._position, self._lines_before = "", 0, 0

    def rows(self) -> Iterator[Any]:
        while self._next_character():
            if self._take("["):
                yield from self._items()
            else:
                yield self._value()

    def _items(self) -> Iterator[Any]:
        while not self._take("]"):
            yield self._value()
            if not self._take(",") and self._next_character() != "]":
                raise self._invalid("Expecting ',' or ']'", self._position)

    def _take(self, character: str) -> bool:
        found = self._next_character() == character
        if found:
            self._position += 1
        return found

    def _next_character(self) -> str:
        while not (found := _NOT_BLANK.search(self._text, self._position)):
            self._position = len(self._text)
            if not self._read_more():
                return ""
        self._position = found.start()
        return found[0]

    def _value(self) -> Any:
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._position)
                if "\\ud" in self._text[self._position : end].lower():
                    json.dumps(value, ensure_ascii=False).encode()  # half an emoji is JSON, and yet no text
            except json.JSONDecodeError as error:
                may_go_on = error.msg.startswith("Unterminated") or len(self._text) - error.pos < 16
                if not (may_go_on and self._read_more()):
                    raise self._invalid(error.msg, error.pos) from error
            except UnicodeEncodeError as error:
                raise self._invalid("Half a character, a lone surrogate", self._position) from error
            except ValueError as error:
                raise self._invalid(str(error), self._position) from error
            except RecursionError as error:
                raise TooLarge(f"The file is nested more than {MAX_DEPTH} levels deep.") from error
            else:
                self._position = end
                return value

    def _read_more(self) -> bool:
        rest = self._text[self._position :]
        if more := self._file.read(max(CHUNK_CHARACTERS, len(rest))):
            self._lines_before += self._text.count("\n", 0, self._position)
            self._text, self._position = rest + more, 0
        return bool(more)

    def _invalid(self, cause: str, position: int) -> Invalid:
        line = self._lines_before + self._text.count("\n", 0, position) + 1
        return Invalid(f"The file is not valid JSON: {cause}: line {line}.")


def _object(pairs: list[tuple[str, Any]]) -> Row:
    found: Row = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"An object names {name!r} twice")
        found[name] = value
    return found


def _named(row: Any, number: int, columns: Collection[str]) -> Row:
    if not isinstance(row, dict):
        raise Invalid(f"Row {number} is not an object.")
    if _is_too_deep(row):
        raise TooLarge(f"Row {number} is nested more than {MAX_DEPTH} levels deep.")
    named = {}
    for key, value in row.items():
        name = key.strip().lower() if key.strip().lower() in columns else key
        if name in named:
            raise Invalid(f"Row {number} names {name!r} twice.")
        # pandas writes NaN where a row has no value.
        if value is not None and not (isinstance(value, float) and math.isnan(value)):
            named[name] = value
    return named


def _is_too_deep(row: Row) -> bool:
    level: list[Any] = [row]
    for _ in range(MAX_DEPTH):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        level = [child for child in children if isinstance(child, dict | list)]
        if not level:
            return False
    return True
