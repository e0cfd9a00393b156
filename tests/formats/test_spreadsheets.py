"""Files as Excel and pandas save them."""

import json

import openpyxl
import pytest

from evaluations.errors import InputError
from evaluations.formats.files.fields import Fields
from evaluations.formats.reading import read_tasks

HEAD = ["Task", "Tool", "Score"]


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def scores_in(path):
    return [(each.task_type, each.task, each.tool, each.score) for each in read_tasks(path)]


def test_a_workbook_is_read_by_its_sheets_or_its_name(tmp_path):
    path = write_workbook(
        tmp_path / "Results.XLSX",
        Notes=[["Read me"], ["Run in March.", 3]],
        Totals=[["Tool", "Score"], ["A", 0.4]],
        Agent=[["March"], [], [None, *HEAD], [None, "shop - 1", "A", 1], [], [None, "shop - 2", "A"]],
        Terminal=[HEAD, ["fix-git-01", 4.5, "50%"]],
    )
    assert scores_in(path) == [("agent", "shop-1", "A", 1), ("terminal", "fix-git-01", "4.5", 0.5)]
    write_workbook(tmp_path / "edit.xlsx", First=[HEAD, ["shop - 1", "A", 0]])
    (tmp_path / "~$edit.xlsx").write_text("A lock.")
    assert scores_in(tmp_path) == [*scores_in(path), ("edit", "shop-1", "A", 0)]


def test_a_bad_workbook_is_refused_by_its_place(tmp_path):
    path = write_workbook(tmp_path / "agent.xlsx", First=[[], HEAD, ["shop - 1", "A", "#DIV/0!"]])
    with pytest.raises(InputError, match=r"agent\.xlsx, sheet First, row 3: Score must be"):
        scores_in(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="cannot be read as an Excel workbook"):
        scores_in(path)


@pytest.mark.parametrize(
    "written",
    [
        r"""['a[x, y]', "it's", 'c\\d']""",
        "['a[x, y]' \"it's\"\r\n 'c\\\\d']",
        r"""array(['a[x, y]', "it's", 'c\\d'], dtype=object)""",
    ],
)
def test_a_printed_test_list_is_read(written):
    assert Fields("row", {"tests": written}).strings("tests") == ["a[x, y]", "it's", "c\\d"]


def test_a_list_that_numpy_cut_short_is_refused():
    with pytest.raises(InputError, match="cut short"):
        Fields("row", {"tests": "['a' 'b' ... 'y'\n 'z']"}).strings("tests")


def test_pandas_object_of_columns_is_read_as_rows(tmp_path):
    columns = {"Task": {"0": "a - 1", "3": "a - 2"}, "Tool": {"0": "A", "3": "B"}, "Score": {"0": 1, "3": 0}}
    (tmp_path / "agent.json").write_text(json.dumps(columns))
    assert scores_in(tmp_path / "agent.json") == [("agent", "a-1", "A", 1), ("agent", "a-2", "B", 0)]
