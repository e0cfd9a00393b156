"""What a patch to a C++ project makes its run compile, under the detected recipe."""

import json
import re
import zlib
from contextlib import ExitStack
from pathlib import Path

from benchmarks.running import Site
from tests.support.shop import diff, git

PARTS = 40
SHARING = 5  # So many parts include the one header.

CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.20)
project(parts CXX)
file(GLOB sources part_*.cpp)
add_library(parts ${sources})
enable_testing()
add_executable(check tests/check.cpp)
target_link_libraries(check parts)
add_test(NAME check COMMAND check)
"""
HEADER = "inline int base() { return 0; }\n"
CHECK = "int part_0();\nint main() {{ return part_0() < {}; }}\n"


def _part(number: int, added: int = 0) -> str:
    head, base = ('#include "base.h"\n', "base() + ") if number < SHARING else ("", "")
    return (
        f"{head}#include <string>\nint part_{number}() {{ return {base}{added} + std::string().size(); }}\n"
    )


def _write_project(folder: Path, image: str) -> list[object]:
    """The arguments that make `goldrun import` store its one task."""
    project = folder / "parts"
    (project / "tests").mkdir(parents=True)
    files = {"CMakeLists.txt": CMAKE_LISTS, "base.h": HEADER, "tests/check.cpp": CHECK.format(0)}
    for path, text in (files | {f"part_{n}.cpp": _part(n) for n in range(PARTS)}).items():
        (project / path).write_text(text)
    git(project, "init", "-q")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Start")
    row = {
        "instance_id": "parts-1",
        "repo": "bench/parts",
        "base_commit": git(project, "rev-parse", "HEAD"),
        "problem_statement": "The first part must be positive.",
        "patch": diff("part_0.cpp", _part(0, 1), _part(0)).decode(),
        "test_patch": diff("tests/check.cpp", CHECK.format(1), CHECK.format(0)).decode(),
    }
    (folder / "parts.jsonl").write_text(json.dumps(row))
    (folder / "parts.toml").write_text(f'[repos."bench/parts"]\nurl = "parts"\nimage = "{image}"\n')
    return [folder / "parts.jsonl", "--benchmark", "parts", "--config", folder / "parts.toml"]


def rebuilding(folder: Path, image: str) -> None:
    patches = {
        "one source": diff("part_0.cpp", _part(0, 2), _part(0)),
        f"a header of {SHARING} sources": diff("base.h", HEADER.replace("0", "2"), HEADER),
    }
    with ExitStack() as stack:
        site = Site(folder / "rebuilding", stack)
        task_id = site.add(*_write_project(folder, image))
        for name, patch in patches.items():
            timing = site.grade(task_id, patch, name)
            assert timing.resolved
            chunks = site.query(
                'SELECT data, chunk."end" - start FROM evaluations_logchunk AS chunk '
                "JOIN evaluations_step AS step "
                "ON step_id = step.id WHERE run_id = (SELECT max(id) FROM evaluations_run) ORDER BY chunk.id"
            )
            log = b"".join(data if len(data) == size else zlib.decompress(data) for data, size in chunks)
            compiled = len(re.findall(rb"Building CXX object \S+/part_", log))
            print(
                f"A change to {name} compiles {compiled} of {PARTS} sources ({timing.seconds:.1f} s in all)"
            )
