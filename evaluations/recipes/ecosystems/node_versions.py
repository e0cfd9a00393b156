"""Which Node a project runs on."""

import re
from datetime import date

from evaluations.recipes.interpreters import choose_release, pinned_version
from evaluations.recipes.project import Project

# The releases with long-term support. The npm of older ones cannot install as of a date.
RELEASED = {
    10: date(2018, 4, 24),
    12: date(2019, 4, 23),
    14: date(2020, 4, 21),
    16: date(2021, 4, 20),
    18: date(2022, 4, 19),
    20: date(2023, 4, 18),
    22: date(2024, 4, 24),
    24: date(2025, 5, 6),
}
_NAMES = ("dubnium", "erbium", "fermium", "gallium", "hydrogen", "iron", "jod", "krypton")


def node_major(project: Project, least: int) -> int:
    """`least` is the oldest that our own commands work on."""
    pin = pinned_version(project, (".nvmrc", ".node-version"), "node|nodejs").lower()
    pin = pin or str(project.json("package.json", "volta").get("node", ""))
    pinned = dict(zip(_NAMES, RELEASED, strict=False)).get(pin.removeprefix("lts/"))
    if number := re.match(r"v?(\d\d)\b", pin):
        pinned = int(number[1])
    wanted = str(project.json("package.json", "engines").get("node", "*"))
    released = {major: day for major, day in RELEASED.items() if major >= least}
    if pinned and pinned >= least:
        released.setdefault(pinned, date(2013 + pinned // 2, 10, 1))
    allowed = [major for major in released if any(_in_range(major, each) for each in wanted.split("||"))]
    return choose_release(project, released, allowed, pinned)


def _in_range(major: int, text: str) -> bool:
    """Whether one of npm's ranges, such as `>=18 <21` or `^20.9`, holds some release of this major."""
    text = re.sub(r"(\S+) +- +(\S+)", r">=\1 <=\2", text)
    for operator, number, rest in re.findall(r"([<>]=?|[=^~]?) *v?(\d{1,4})((?:\.[\w*]+)*)", text):
        bound = int(number)
        holds = {
            ">=": major >= bound,
            ">": major > bound or (major == bound and bool(rest)),
            "<=": major <= bound,
            "<": major < bound or (major == bound and bool(re.search("[1-9]", rest))),
        }
        if not holds.get(operator, major == bound):
            return False
    return True
