"""The cells of an Excel workbook, as the text that a CSV file would hold."""

import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from evaluations.errors import InputError
from evaluations.limits import check_size

SUFFIX = ".xlsx"
MOST_COLUMNS = 200
# XML parsers raise kinds of SyntaxError, and openpyxl lets the others through from a part that is missing.
DAMAGE = (zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, TypeError, RuntimeError)


def read_sheets(stream: IO[bytes], name: str) -> Iterator[tuple[str, list[list[str]]]]:
    """Each visible sheet's title and rows. A formula gives the value that it had when the file was saved."""
    import openpyxl  # Here, so that commands start without it.

    try:
        parts = zipfile.ZipFile(stream).infolist()
        check_size(f"{name}, unpacked,", sum(part.file_size for part in parts), "dataset_mb")
        for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # Some programs state them wrongly.
                rows = sheet.iter_rows(values_only=True)
                yield (
                    sheet.title,
                    [["" if cell is None else str(cell) for cell in row[:MOST_COLUMNS]] for row in rows],
                )
    except DAMAGE as error:
        raise InputError(
            f"{name} cannot be read as an Excel workbook ({error}). Save it again, with no password."
        ) from error
