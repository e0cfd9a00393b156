"""Reads files of rows: JSON, JSONL, CSV, Excel and Parquet, gzipped or not."""

import csv
import gzip
import io
import itertools
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

from evaluations.errors import InputError
from evaluations.formats.files import workbooks
from evaluations.limits import MB, check_size
from evaluations.text import decode_text, wide_encoding

Rows = Iterator[tuple[str, dict[str, Any]]]

OBJECT_KEY = "_key"  # Added to each row of a JSON object of objects: the key that it stood under.
SHEET_KEY = "_sheet"  # Added to each row of a workbook: its sheet's title.
TABLE_SUFFIXES = (".csv", ".tsv")
ROW_SUFFIXES = (".json", ".jsonl", ".ndjson", ".parquet", workbooks.SUFFIX, *TABLE_SUFFIXES)
BLANK = " \t\r\n\ufeff\x1a"
NOT_BLANK = re.compile(f"[^{BLANK}]")
LINES_BEFORE_HEADER = 20


def suffix_of(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def open_unzipped(path: Path) -> IO[bytes]:
    with path.open("rb") as stream:
        zipped = stream.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if zipped else path.open("rb")


def _check_unzipped_size(path: Path, name: str, limit: str) -> None:
    """Measured before anything is held in memory, since a small gzip file can hide one endless line."""
    check_size(name, path.stat().st_size, limit)
    with open_unzipped(path) as stream:
        while isinstance(stream, gzip.GzipFile) and stream.read(MB):
            check_size(f"{name}, unpacked,", stream.tell(), limit)


def read_bytes(path: Path, name: str, limit: str) -> bytes:
    """A whole file, unzipped, if it is within the named limit."""
    try:
        _check_unzipped_size(path, name, limit)
        with open_unzipped(path) as stream:
            return stream.read()
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(name, error) from error


def unreadable(name: str, error: Exception) -> InputError:
    return InputError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}.")


def read_rows(path: Path, name: str) -> Rows:
    """Each row, with where it was found. JSONL and Parquet are streamed."""
    try:
        _check_unzipped_size(path, name, "dataset_mb")
        with open_unzipped(path) as stream:
            head = stream.read(64)
            stream.seek(0)
            if head.startswith(b"PAR1"):
                yield from _parquet_rows(stream, name)
            elif suffix_of(path.name) == workbooks.SUFFIX:
                yield from _workbook_rows(stream, name)
            elif suffix_of(path.name) in TABLE_SUFFIXES:
                yield from _table_rows(decode_text(stream.read(), name), name)
            elif wide_encoding(head):
                text = decode_text(stream.read(), name)
                yield from _json_rows(io.StringIO(text), name)
            else:
                yield from _json_rows(_lines(stream, name), name)
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(name, error) from error


def _lines(stream: IO[bytes], name: str) -> Iterator[str]:
    for number, line in enumerate(stream, 1):
        yield decode_text(line, f"{name}, line {number},")


def _json_rows(lines: Iterator[str], name: str) -> Rows:
    filled = ((number, line) for number, line in enumerate(lines, 1) if NOT_BLANK.search(line))
    start, first = next(filled, (0, ""))
    if not first:
        raise InputError(f"{name} is empty.")
    if first.lstrip(BLANK)[0] not in "[{":
        raise InputError(f"{name}, line {start}, is not JSON: it starts with {first.strip()[:40]!r}.")
    try:
        value = json.loads(first.strip(BLANK))
    except (ValueError, RecursionError):
        yield from _documents("\n" * (start - 1) + first + "".join(lines), name)
        return
    second = next(filled, None)
    if second is None:
        yield from _rows_of(value, name)
        return
    for number, line in itertools.chain([(start, first), second], filled):
        origin = f"{name}, row {number}"
        try:
            value = json.loads(line.strip(BLANK))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{origin}, is not valid JSON: {_explain(error)}.") from error
        yield origin, _as_row(value, origin)


def _documents(text: str, name: str) -> Rows:
    """JSON that is spread over lines: one document, or several in a row as jq prints them."""
    decoder = json.JSONDecoder()
    values = []
    end = 0
    while found := NOT_BLANK.search(text, end):
        try:
            value, end = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", 1)
            raise InputError(f"{name}, line {line}, is not valid JSON: {_explain(error)}.") from error
        values.append(value)
    yield from _rows_of(values[0] if len(values) == 1 else values, name)


def _explain(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at').lower()} at column {error.colno}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)


def _rows_of(value: Any, name: str) -> Rows:
    if isinstance(value, dict) and value and all(isinstance(item, dict) for item in value.values()):
        numbers = next(iter(value.values())).keys()
        if numbers and all(map(str.isdecimal, numbers)):  # Pandas writes each column, by its rows' numbers.
            yield from _rows_of(
                [{key: column.get(at) for key, column in value.items()} for at in numbers], name
            )
            return
        for key, item in value.items():
            yield f"{name}, entry {key!r}", item | {OBJECT_KEY: key}
        return
    for number, item in enumerate(value if isinstance(value, list) else [value], 1):
        origin = f"{name}, row {number}"
        yield origin, _as_row(item, origin)


def _as_row(value: Any, origin: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{origin}, must be a JSON object, not {json.dumps(value)[:40]}.")
    return value


def _table_rows(text: str, name: str) -> Rows:
    csv.field_size_limit(2**31 - 1)
    stated = re.match(r"sep=(.)\r?\n", text)
    if stated:
        text = "\n" + text[stated.end() :]
    delimiter = stated[1] if stated else max(",;\t|", key=lambda mark: len(_header(text, mark)[1]))
    header_number, header = _header(text, delimiter)
    if not header:
        raise InputError(f"{name} is empty.")
    reader = _reader(text, delimiter, strict=True)
    names: list[str] = []
    try:
        for number, cells in enumerate(reader, 1):
            origin = f"{name}, row {number}"
            if number == header_number:
                names = [cell.strip() for cell in cells]
                if len({cell.lower() for cell in header}) < len(header):
                    raise InputError(f"{origin}, names a column twice: {', '.join(header)}.")
            elif names and any(cell.strip(BLANK) for cell in cells) and _filled(cells) != header:
                if _filled(cells[len(names) :]):
                    raise InputError(
                        f"{origin}, has {len(cells)} values for {len(names)} columns. "
                        f"Put quotes around values that hold {delimiter!r}."
                    )
                yield origin, {key: cell for key, cell in itertools.zip_longest(names, cells) if key}
    except csv.Error as error:
        raise InputError(f"{name}, line {reader.line_num}, is not valid CSV: {error}.") from error


def _workbook_rows(stream: IO[bytes], name: str) -> Rows:
    for title, rows in workbooks.read_sheets(stream, name):
        header_number, header = _header_among(rows[:LINES_BEFORE_HEADER])
        for number, cells in enumerate(rows[header_number:] if header else [], header_number + 1):
            if _filled(cells) not in ([], header):
                row: dict[str, Any] = {}
                for key, cell in itertools.zip_longest(rows[header_number - 1], cells, fillvalue=""):
                    if key.strip():
                        row.setdefault(key.strip(), cell)  # A summary beside the table may repeat its names.
                yield f"{name}, sheet {title}, row {number}", row | {SHEET_KEY: title}


def _reader(text: str, delimiter: str, strict: bool = False) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=strict)


def _filled(cells: list[str]) -> list[str]:
    return [cell.strip(BLANK) for cell in cells if cell.strip(BLANK)]


def _header(text: str, delimiter: str) -> tuple[int, list[str]]:
    return _header_among(list(itertools.islice(_reader(text[:MB], delimiter), LINES_BEFORE_HEADER)))


def _header_among(rows: list[list[str]]) -> tuple[int, list[str]]:
    """The number and names of the header row, which titles and comments may stand above."""
    named = [
        (number, _filled(cells))
        for number, cells in enumerate(rows, 1)
        if _filled(cells) and all(re.fullmatch(r"[^\W\d][\w ()%./-]{0,60}", c) for c in _filled(cells))
    ]
    if named:
        return max(named, key=lambda row: len(row[1]))
    return next(((number, _filled(cells)) for number, cells in enumerate(rows, 1) if _filled(cells)), (0, []))


def _parquet_rows(stream: IO[bytes], name: str) -> Rows:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise InputError(f"{name} is Parquet, which needs `pip install 'goldrun[parquet]'`.") from error
    numbers = itertools.count(1)
    size = 0
    try:
        for batch in pyarrow.parquet.ParquetFile(stream).iter_batches(batch_size=32, use_threads=False):
            size += batch.nbytes
            check_size(f"{name}, unpacked,", size, "dataset_mb")
            for row in batch.to_pylist():
                yield f"{name}, row {next(numbers)}", row
    except (pyarrow.ArrowException, ValueError) as error:
        raise InputError(f"{name} is damaged Parquet: {error}") from error
