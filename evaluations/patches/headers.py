"""The file names in a diff's headers: quoted or not, and with whatever prefixes its author chose."""

import re

from evaluations.trees.paths import decode_path

_QUOTED = rb'"(?:[^"\\]|\\.)*"'
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)", re.DOTALL)
_ESCAPED = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_DATE = re.compile(rb" (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[\d.]*(?: [-+]\d{4})?)$")
_EPOCH = re.compile(rb"(1970-01-01|1969-12-31) (\d\d):(\d\d):00(?:\.0+)? ([-+])(\d\d):?(\d\d)")
_MAX_HEADER_BYTES = 40_000


def unquote(raw: bytes) -> str:
    if raw.startswith(b'"') and re.fullmatch(_QUOTED, raw):
        raw = _ESCAPE.sub(_unescape, raw[1:-1])
    return decode_path(raw)


def _unescape(match: re.Match[bytes]) -> bytes:
    code = match[1]
    return bytes([int(code, 8) if len(code) == 3 else _ESCAPED.get(code[0], code[0])])


def side_name(line: bytes, by_date: bool = True) -> str | None:
    """The name on a `---` or `+++` line, or None if the file does not exist on that side."""
    name, tab, date = line[4:_MAX_HEADER_BYTES].partition(b"\t")
    if not tab:
        name = name.strip(b" ")
        if found := _DATE.search(name):
            name, date = name[: found.start()].rstrip(b" "), found[1]
    if name in (b"/dev/null", b"a/dev/null", b"b/dev/null") or (by_date and _is_epoch(date)):
        return None
    return unquote(name)


def _is_epoch(date: bytes) -> bool:
    """`diff -N` dates a missing file at the start of 1970, in local time."""
    if not (found := _EPOCH.fullmatch(date.strip())):
        return False
    minutes = int(found[2]) * 60 + int(found[3]) - (24 * 60 if found[1].startswith(b"1969") else 0)
    return minutes == (int(found[5]) * 60 + int(found[6])) * (-1 if found[4] == b"-" else 1)


def git_names(raw: bytes) -> tuple[str, str] | None:
    """The two names after `diff --git`, which are not quoted for holding a space."""
    raw = raw[:_MAX_HEADER_BYTES]
    if found := re.fullmatch(rb"(%s) (.+)" % _QUOTED, raw) or re.fullmatch(rb'([^"]+) (%s)' % _QUOTED, raw):
        return unquote(found[1]), unquote(found[2])
    splits = [(raw[: space.start()], raw[space.end() :]) for space in re.finditer(b" ", raw[:5000])]
    alike = [(a, b) for a, b in splits if a == b or a.partition(b"/")[2] == b.partition(b"/")[2] != b""]
    likely = alike or [(a, b) for a, b in splits if b.startswith(b"b/")] or splits
    return (decode_path(likely[0][0]), decode_path(likely[0][1])) if likely else None


def tidy(name: str) -> str:
    """Drop `./` and doubled slashes. A leading slash and `..` stay, to be refused."""
    kept = "/".join(part for part in name.split("/") if part not in ("", "."))
    return "/" + kept if name.startswith("/") else kept


def strip_prefixes(old: str, new: str) -> tuple[str, str, list[str], bool]:
    """The paths that two names stand for, other paths that they may mean, and whether they had prefixes."""
    (old_first, _, old_rest), (new_first, _, new_rest) = old.partition("/"), new.partition("/")
    usual = (old_first, new_first) == ("a", "b") and bool(old_rest and new_rest)
    unusual = (
        old_first != new_first and old_rest == new_rest != "" and not {"", ".."} & {old_first, new_first}
    )
    if usual or unusual:
        return tidy(old_rest), tidy(new_rest), [], True
    if old == new:
        return (
            tidy(old),
            tidy(new),
            [tidy(new_rest)] if new_rest and new_first not in ("", ".") else [],
            False,
        )
    return tidy(old.removeprefix("a/")), tidy(new.removeprefix("b/")), [], False
