"""Bytes become the same text in files, logs and patches."""

import io

import pytest

from evaluations.errors import InputError
from evaluations.patches.parsing import parse_patch
from evaluations.reports.lines import clean_blocks
from evaluations.text import decode_text

WIDE = ["utf-16", "utf-32", "utf-16-le", "utf-16-be"]


@pytest.mark.parametrize("text", ["é", "éé", "café", "Größe", "5 €", "“ñ”", "a;b\r\nÅsa;1\r\n", "+/v8 ü"])
@pytest.mark.parametrize("codec", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_short_text_is_not_taken_for_another_script(text, codec):
    assert decode_text(text.encode(codec), "a.txt") == text


@pytest.mark.parametrize("text", ["ok", "d“x”e", "PASS " + "测试" * 40, "a" * 31 + "😀 halved by the head"])
@pytest.mark.parametrize("codec", WIDE)
def test_files_and_logs_agree_on_wide_text(text, codec):
    assert decode_text(text.encode(codec), "a.txt") == text
    assert "".join(clean_blocks(io.BytesIO(text.encode(codec)))) == text + "\n"


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_an_empty_file_is_empty_text(codec):
    assert decode_text("".encode(codec), "a.txt") == ""


@pytest.mark.parametrize("content", [b"\xc3\xa9 \xe9", b"\x81", b"\x89PNG\0\1", "abc".encode("utf-16")[:-1]])
def test_damaged_text_is_refused(content):
    with pytest.raises(InputError, match=r"a\.txt is not text that can be read: byte \d"):
        decode_text(content, "a.txt")


def test_a_stray_byte_does_not_change_how_a_log_is_read():
    assert "".join(clean_blocks(io.BytesIO(b"\xff\0 test_caf\xc3\xa9 ok\n"))) == "\ufffd test_café ok\n"


@pytest.mark.parametrize("codec", [*WIDE, "cp1252"])
def test_a_patch_stays_bytes_unless_it_is_wide(codec):
    text = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+é\n"
    hunks = parse_patch(text.encode(codec)).files[0].hunks
    assert (hunks == parse_patch(text.encode()).files[0].hunks) == (codec in WIDE)
