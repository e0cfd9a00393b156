"""Which Python a project runs on."""

import re
from datetime import date

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from evaluations.recipes.interpreters import choose_release, pinned_version
from evaluations.recipes.project import Project

# By minor version. The installer, uv, runs on none that is older.
RELEASED = {
    6: date(2016, 12, 23),
    7: date(2018, 6, 27),
    8: date(2019, 10, 14),
    9: date(2020, 10, 5),
    10: date(2021, 10, 4),
    11: date(2022, 10, 24),
    12: date(2023, 10, 2),
    13: date(2024, 10, 7),
    14: date(2025, 10, 7),
}
_VERSION_FILES = (".python-version", ".python-version-default", "runtime.txt")


def python_minor(project: Project, manifests: str) -> int:
    accepted = _accepted(project)
    pin = pinned_version(project, _VERSION_FILES, "python") or str(
        project.toml("Pipfile", "requires").get("python_version", "")
    )
    pinned = re.match(r"(?:c?python-?)?3\.(\d\d?)\b", pin)
    return choose_release(
        project,
        RELEASED,
        [minor for minor in RELEASED if any(_accepts(each, minor) for each in accepted)],
        int(pinned[1]) if pinned else None,
        {int(minor) for minor in re.findall(r"Python :: 3\.(\d\d?)\b", manifests)},
    )


def poetry_specifier(constraint: str) -> str:
    """One of Poetry's constraints, such as `^1.2` or `~1.2`, as pip writes it."""
    constraint = constraint.strip()
    if short := re.fullmatch(r"([\^~]) ?(\d{1,9}(?:\.\d{1,9})*)", constraint):
        parts = [int(part) for part in short[2].split(".")]
        last = len(parts) - 1
        held = next((n for n, part in enumerate(parts) if part), last) if short[1] == "^" else min(1, last)
        return f">={short[2]},<{'.'.join(map(str, [*parts[:held], parts[held] + 1]))}"
    if re.fullmatch(r"\d[\d.]*\*?", constraint):
        return f"=={constraint}"
    return re.sub(r"(?<=[\d*]) +(?=[<>=!])", ",", constraint)


def _accepted(project: Project) -> list[SpecifierSet]:
    """What the manifest asks of Python, as alternatives. None where it says nothing that can be read."""
    setup = project.text("setup.cfg") + "\n" + project.text("setup.py")
    found = re.search(r"""python_requires["']?\s*[=:]\s*["']?([<>=!~][^"'\n#]*)""", setup)
    stated = (
        project.toml("pyproject.toml", "project").get("requires-python")
        or project.toml("pyproject.toml", "tool", "poetry", "dependencies").get("python")
        or (found[1] if found else "")
    )
    try:
        return [SpecifierSet(poetry_specifier(each)) for each in re.split(r"\|\|?", str(stated))]
    except InvalidSpecifier:
        return []


def _accepts(specifiers: SpecifierSet, minor: int) -> bool:
    """A project that names one patch release means its minor version, whichever patch the image has."""
    return any(specifiers.contains(f"3.{minor}.{patch}") for patch in (99, *range(30)))
