"""Go modules."""

import posixpath
import re
import shlex

from evaluations.recipes.project import Detected, Project

EXTENSIONS = (".go",)
COMMAND = re.compile(r"\bgo test\b")


def detect(project: Project, test_files: list[str]) -> Detected | None:
    modules = {project.nearest(path, "go.mod") or "." for path in test_files}
    folder = modules.pop() if len(modules) == 1 else "."
    module = project.below(folder)
    if "go.mod" not in module:
        return None
    packages = sorted({posixpath.relpath(f"/{posixpath.dirname(path)}", f"/{folder}") for path in test_files})
    chosen = shlex.join(path if path == "." else f"./{path}" for path in packages) or "./..."
    version = re.search(r"^go 1\.(\d\d?)", module.text("go.mod"), re.MULTILINE)
    enter = "" if folder == "." else f"cd {shlex.quote(folder)} && "
    return Detected(
        f"golang:1.{max(int(version[1]) if version else 0, 22)}",
        # Building the tests once fills the cache that every run starts from.
        [f"{enter}go mod download", f"{enter}go test -run '^$' ./... || true"],
        f'go test -json -count=1 {chosen} > {{report}}; status=$?; cat {{report}}; exit "$status"',
        test_folder=folder,
    )
