import gzip
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluations.errors import InputError, LimitError
from evaluations.formats.sources import Source
from evaluations.text import decode_text

ROWS = [{"id": "é-1", "text": "one\u2028two\r\n"}, {"id": "b-2", "text": ""}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def rows_of(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(Source(tmp_path / name).rows())


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.replace("\n", "\r\n\r\n"),
        LINES.strip(),
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.encode("utf-16-be"),
        LINES.encode("utf-32"),
        gzip.compress(LINES.encode(), mtime=0),
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
    ],
    ids=range(11),
)
def test_json_reads_the_same_however_it_was_saved(tmp_path, content):
    assert [row for _, row in rows_of(tmp_path, "rows.jsonl", content)] == ROWS


def test_parquet_gives_the_same_rows(tmp_path):
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), tmp_path / "rows.parquet")
    assert list(Source(tmp_path / "rows.parquet").rows())[1] == ("rows.parquet, row 2", ROWS[1])
    with pytest.raises(InputError, match=r"cut\.parquet is damaged Parquet"):
        rows_of(tmp_path, "cut.parquet", (tmp_path / "rows.parquet").read_bytes()[:-20])


@pytest.mark.parametrize(
    "content",
    [
        'Task,Score\n"a, b",1\n',
        "Task;Score\r\na, b;1\r\n;\r\n",
        "sep=;\nTask;Score\na, b;1",
        "Results of March\n\n Task \tScore\na, b\t1\n",
        'Task,Score,,\n\n"a, b",1,,\nTask,Score\n',
    ],
)
def test_a_sheet_reads_the_same_from_any_spreadsheet(tmp_path, content):
    assert [row for _, row in rows_of(tmp_path, "a.csv", content)] == [{"Task": "a, b", "Score": "1"}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", "", "a.jsonl is empty"),
        ("a.jsonl", '{"a": 1}\n\n{"a": \n', "row 3, is not valid JSON"),
        ("a.jsonl", '{"a": 1}\n[1]\n', "row 2, must be a JSON object"),
        ("a.json", '[\n{"a": 1},\n{"a" 2}]', "line 3, is not valid JSON"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.jsonl", "<html>", "line 1, is not JSON"),
        ("a.jsonl", b'{"a": "\xc3\xa9\xff"}', "not valid UTF-8"),
        ("a.jsonl.gz", gzip.compress(LINES.encode(), mtime=0)[:-9], "cannot be read"),
        ("a.csv", "Task,Score\na,0,5\n", "row 2, has 3 values for 2 columns"),
        ("a.csv", "Task,Score,score\na,0,1\n", "names a column twice"),
        ("a.csv", 'Task,Score\n"a,1\n', "not valid CSV"),
    ],
    ids=range(11),
)
def test_a_broken_file_is_refused_by_its_place(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        rows_of(tmp_path, name, content)


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.csv.gz"])
def test_a_file_that_unzips_past_the_limit_is_refused_without_being_held(tmp_path, monkeypatch, name):
    monkeypatch.setenv("GOLDRUN_MAX_DATASET_MB", "30")
    endless_line = gzip.compress(b" " * 2**20) * 31
    tracemalloc.start()
    try:
        with pytest.raises(LimitError, match="GOLDRUN_MAX_DATASET_MB"):
            rows_of(tmp_path, name, endless_line)
        assert tracemalloc.get_traced_memory()[1] < 15 * 2**20
    finally:
        tracemalloc.stop()


def test_windows_text_is_read_and_keeps_its_line_ends():
    assert decode_text("café €\r\n".encode("cp1252"), "a.txt") == "café €\r\n"


@given(content=st.binary(max_size=60) | st.text('{}[]":,;a1\n\r\t\\', max_size=60).map(str.encode))
def test_any_bytes_give_rows_or_a_message(tmp_path_factory, content):
    for name in ("any.jsonl", "any.csv"):
        try:
            rows = rows_of(tmp_path_factory.getbasetemp(), name, content)
        except InputError as error:
            assert name in str(error)
        else:
            assert all(isinstance(row, dict) for _, row in rows)
