"""Gives `goldrun` input far past each size limit, at the limits' defaults and under a memory cap.

It exits with 1 unless every answer names its limit. Time and memory are shown against an ordinary patch's.
"""

import gzip
import json
import os
import resource
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from evaluations.limits import MB, Limits, setting_name
from tests.support.shop import FIX, RIGHT, CommandLine, command_line, diff, make_shop, prices_with

CAP_MB = 500


@dataclass(frozen=True)
class Case:
    name: str
    arguments: list[object]
    expected: str


@dataclass(frozen=True)
class Answer:
    text: str
    seconds: float
    peak_mb: float


def ask(goldrun: CommandLine, arguments: list[object]) -> Answer:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (CAP_MB * MB, CAP_MB * MB))

    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = goldrun.start(*arguments, "--json", stdout=output, stderr=output, preexec_fn=cap)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        output.seek(0)
        return Answer(output.read(), seconds, usage.ru_maxrss / 1024)


def fill(file: IO[bytes] | gzip.GzipFile, start: bytes, line: bytes, megabytes: int) -> None:
    file.write(start)
    block = line * (MB // len(line) + 1)
    for _ in range(megabytes):
        file.write(block)


def patch_cases(folder: Path) -> Iterator[Case]:
    def grading(name: str, patch: bytes) -> list[object]:
        (folder / name).write_bytes(patch)
        return ["grade", folder / name, "--task", "shop-1", "--tool_name", name]

    yield Case("An ordinary patch", grading("plain", prices_with(f"{FIX}    # Plain.\n")), '"resolved"')
    arguments = grading("large", b"")
    with (folder / "large").open("wb") as file:
        fill(file, RIGHT, b"+more\n", 2 * CAP_MB)
    yield Case(f"A patch of {2 * CAP_MB:,} MB", arguments, setting_name("patch_mb"))
    count = 20 * Limits.patch_files
    many = b"".join(diff(f"new/{number}", "x\n") for number in range(count))
    yield Case(f"A patch of {count:,} files", grading("many", many), setting_name("patch_files"))
    flood = f"    for _ in range(75): print(('x' * 99 + '\\n') * 10**4)\n{FIX}"
    yield Case("A right patch that prints 150 MB", grading("flood", prices_with(flood)), '"resolved"')
    report = f"    open('report.xml', 'w').truncate({5 * Limits.report_mb * MB})\n{FIX}"
    name = f"A report of {5 * Limits.report_mb:,} MB"
    yield Case(
        name, [*grading("report", prices_with(report)), "--benchmark", "reporting"], setting_name("report_mb")
    )


def batch_cases(folder: Path) -> Iterator[Case]:
    megabytes, expected = 2 * Limits.dataset_mb, setting_name("dataset_mb")
    row = {"instance_id": "shop-1", "model_name_or_path": "Batch", "model_patch": RIGHT.decode()}
    line = json.dumps(row).encode() + b"\n"
    plain, packed, zipped, tarred = (
        folder / f"batch.{end}" for end in ("jsonl", "jsonl.gz", "zip", "tar.gz")
    )
    with plain.open("wb") as file:
        file.write(line)
        file.truncate(megabytes * MB)
    with gzip.open(packed, "wb", compresslevel=1) as compressed:
        fill(compressed, b"", line, megabytes)
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(plain, plain.name)
    with tarfile.open(tarred, "w:gz", compresslevel=1) as tar:
        tar.add(plain, plain.name)
    for path in (plain, packed, zipped, tarred):
        for command, noun in {"grade": "batch", "import": "dataset"}.items():
            kind = path.name.partition(".")[2]
            yield Case(f"A {noun} of {megabytes:,} MB, as .{kind}", [command, path], expected)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="goldrun-limits-") as name:
        folder = Path(name)
        goldrun = command_line(folder / "home")
        (folder / "shop").mkdir()
        tasks, config = make_shop(folder / "shop").write_dataset(folder)
        for slug in ("shop", "reporting"):
            goldrun("import", tasks, "--benchmark", slug, "--config", config)
            goldrun("validate", "--benchmark", slug, "--task_type", "agent")
            to_file = ' 2> report.txt"\nreports = ["report.*"]\n'
            config.write_text(config.read_text().rstrip('"\n') + to_file)
        sound, usual = True, None
        for case in [*patch_cases(folder), *batch_cases(folder)]:
            answer = ask(goldrun, [case.arguments[0], "--benchmark", "shop", *case.arguments[1:]])
            usual = usual or answer
            right = case.expected in answer.text and "Traceback" not in answer.text
            sound &= right
            print(
                f"{case.name:40} {answer.seconds:5.1f} s ({answer.seconds / usual.seconds:4.1f} times) "
                f"{answer.peak_mb:4.0f} MB ({answer.peak_mb / usual.peak_mb:3.1f} times)"
                + ("" if right else f"\n  Expected {case.expected}, not: {answer.text[-500:]}"),
                flush=True,
            )
    raise SystemExit(not sound)


if __name__ == "__main__":
    main()
