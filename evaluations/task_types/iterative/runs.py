"""One run of a checkpoint: install the submission's packages, build it, and only then add the tests."""

from __future__ import annotations

import io
import json
import re
import shlex
import shutil
import tarfile
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from importlib.resources import files
from typing import IO, Any

from evaluations.errors import InputError, LimitError, PlatformError
from evaluations.limits import MB, limits
from evaluations.sandbox import Command, Sandbox, SandboxSpec
from evaluations.task_types.base import Content, RunContext
from evaluations.task_types.iterative.languages import LANGUAGES
from evaluations.task_types.iterative.scores import SCRIPT_TEST
from evaluations.trees.mirror import EMPTY_TREE
from evaluations.verdicts import Outcome, TestStatus

# Directly below the workspace, since some tests look for the entry file in their folder's parent.
TESTS_FOLDER = ".evaluation_tests"
PYTEST_SETTINGS = b"[pytest]\nfilterwarnings = ignore::pytest.PytestUnknownMarkWarning\n"
ENV = {"LANG": "C.UTF-8", "LC_ALL": "C.UTF-8"}

# By manifest: how to install what it declares into "$INSTALLED", and how to see that the index answers.
INSTALLERS = {
    "requirements.txt": (
        'python3 -m pip install --no-input --target "$INSTALLED/python" -r requirements.txt',
        'python3 -m pip download --no-cache-dir --no-deps --retries 1 --dest "$INSTALLED" pip',
    ),
    "package.json": (
        "npm install --omit=dev --no-audit --no-fund"
        ' && mkdir -p node_modules && mv node_modules "$INSTALLED"',
        "npm view --prefer-online --fetch-retries 1 npm version",
    ),
}


def grading_spec(content: Content) -> SandboxSpec:
    return SandboxSpec(content.recipe, EMPTY_TREE)


def _declares_packages(manifest: str, text: bytes) -> bool:
    if manifest == "requirements.txt":
        return any(line.partition(b"#")[0].strip(b" \t\0\xef\xbb\xbf") for line in text.splitlines())
    try:
        return bool(json.loads(text).get("dependencies"))
    except (ValueError, AttributeError, RecursionError):
        return False  # Node itself will say what is wrong with it.


def _put(sandbox: Sandbox, into: str, contents: Mapping[str, IO[bytes]]) -> None:
    with tempfile.SpooledTemporaryFile(4 * MB) as stream:
        with tarfile.open(fileobj=stream, mode="w") as tar:
            for name, content in contents.items():
                member = tarfile.TarInfo(name)
                member.size = content.seek(0, io.SEEK_END)
                content.seek(0)
                tar.addfile(member, content)
        stream.seek(0)
        sandbox.put(stream, into, list(contents))


class CheckpointRun:
    def __init__(self, bench: RunContext, content: Content, tree: str) -> None:
        self.bench, self.content, self.tree = bench, content, tree
        self.data = content.data
        self.language = LANGUAGES[self.data["language"]]
        self.outcome = Outcome(data={"empty": tree == EMPTY_TREE})

    def execute(self) -> Outcome:
        entry = self.data.get("entry")
        startable = not entry or self.bench.mirror.entry(self.tree, self.language.source(entry))
        if not startable:
            self.outcome.data["missing"] = self.language.source(self.data["entry"])
        with ExitStack() as stack:
            installed = stack.enter_context(tempfile.TemporaryFile())
            if startable and not self._install(installed):
                return self.outcome
            sandbox = stack.enter_context(self.bench.sandbox(grading_spec(self.content), self.tree))
            if installed.tell():
                self._add_packages(sandbox, installed)
            build = self.language.build_command(entry) if entry and startable else ""
            if not build or self._step(sandbox, "Build", build):
                self._test(sandbox, only_list=not startable)
        return self.outcome

    def _command(self, sandbox: Sandbox, script: str, **env: str) -> Command:
        recipe = self.content.recipe
        env = {**ENV, **recipe.env, "INSTALLED": f"{sandbox.scratch}/installed", **env}
        return Command(script, recipe.timeout_seconds, env=env)

    def _step(self, sandbox: Sandbox, name: str, script: str) -> bool:
        ended = self.bench.run(sandbox, name, self._command(sandbox, script))
        self.outcome.limit = ended.limit
        if ended.code and not ended.limit:
            self.outcome.failed_step = name.lower()
        return not (ended.code or ended.limit)

    def _install(self, installed: IO[bytes]) -> bool:
        """Pack the declared packages into `installed`, in a sandbox with a network and no hidden test."""
        manifests = [
            manifest
            for manifest in INSTALLERS
            if (manifest != "package.json" or self.language.name == "js")
            and _declares_packages(manifest, self.bench.mirror.read_file(self.tree, manifest) or b"")
        ]
        if not manifests:
            return True
        online = replace(grading_spec(self.content), network=True)
        installs = [INSTALLERS[manifest][0] for manifest in manifests]
        script = " && ".join(['mkdir "$INSTALLED"', *installs, 'tar -cf "$INSTALLED.tar" -C "$INSTALLED" .'])
        with self.bench.sandbox(online, self.tree) as sandbox:
            if self._step(sandbox, "Install", script):
                try:
                    for _, tar in sandbox.get(
                        [f"{sandbox.scratch}/installed.tar"], online.recipe.disk_mb * MB
                    ):
                        shutil.copyfileobj(tar, installed)
                except LimitError:
                    self.outcome.limit = "disk"
                return not self.outcome.limit
        # The tool is to blame only if a sandbox that it has not touched can reach the index.
        with self.bench.sandbox(online) as sandbox:
            check = " && ".join(INSTALLERS[manifest][1] for manifest in manifests)
            if self.bench.run(sandbox, "Reach the package index", self._command(sandbox, check)).code:
                raise PlatformError("The package index does not answer, so the solution cannot be installed.")
        return False

    def _add_packages(self, sandbox: Sandbox, installed: IO[bytes]) -> None:
        """The archive came from the submission's own install scripts, so only the sandbox opens it."""
        _put(sandbox, sandbox.scratch, {"installed.tar": installed})
        script = (
            'mkdir "$INSTALLED" && tar -xof "$INSTALLED.tar" -C "$INSTALLED" && rm "$INSTALLED.tar"'
            ' && if [ -d "$INSTALLED/node_modules" ];'
            ' then rm -rf node_modules; mv "$INSTALLED/node_modules" .; fi'
        )
        self.bench.run(sandbox, "Unpack the installed packages", self._command(sandbox, script))

    def _test(self, sandbox: Sandbox, only_list: bool) -> None:
        if self.outcome.limit:
            return
        tests, scratch = f"{sandbox.folder}/{TESTS_FOLDER}", sandbox.scratch
        mirror = self.bench.mirror
        with tempfile.SpooledTemporaryFile(4 * MB) as tar:
            entries = mirror.entries(self.content.tests_tree)
            mirror.write_tar({f"{TESTS_FOLDER}/{path}": entry for path, entry in entries.items()}, tar)
            tar.seek(0)
            sandbox.put(tar, sandbox.folder, [TESTS_FOLDER])
        job: dict[str, Any] = {
            "packages": f"{scratch}/installed/python",
            "environment": f"{scratch}/environment",
            "report": f"{scratch}/results",
            "script": f"{tests}/{self.data['script']}" if "script" in self.data else "",
        }
        if job["script"]:
            env = {
                "SUBMISSION_DIR": sandbox.folder,
                "PYTEST_ADDOPTS": shlex.quote(f"--junitxml={job['report']}"),
            }
        else:
            job["start"] = self.language.start_words(self.data["entry"], sandbox.folder)
            job["arguments"] = self._pytest_arguments(tests, scratch, only_list)
            env = {"SCBENCH_ASSETS_DIR": f"{tests}/assets"}
            for name in self.data["assets"]:
                env["SCBENCH_ASSET_" + re.sub(r"\W", "_", name).upper()] = f"{tests}/assets/{name}"
        contents = {
            "run_tests.py": files(__package__).joinpath("runner.py").read_bytes(),
            "job.json": json.dumps(job).encode(),
            "pytest.ini": PYTEST_SETTINGS,
        }
        _put(sandbox, scratch, {name: io.BytesIO(content) for name, content in contents.items()})
        script = shlex.join(["python3", f"{scratch}/run_tests.py", f"{scratch}/job.json"])
        with tempfile.SpooledTemporaryFile(4 * MB) as console:
            name = "List the tests" if only_list else "Test"
            ended = self.bench.run(sandbox, name, self._command(sandbox, script, **env), console.write)
            self.outcome.limit, self.outcome.seconds = ended.limit, ended.seconds
            self.outcome.exit_codes = {"tests": ended.code}
            if not ended.limit:
                self._read(sandbox, job["report"], console)

    def _pytest_arguments(self, tests: str, scratch: str, only_list: bool) -> list[str]:
        return [
            f"--checkpoint={self.data['checkpoint']}",
            f"--timeout={self.data['test_seconds']}",
            # The submission's own pytest.ini and conftest.py lie outside all three of these.
            *("-c", f"{scratch}/pytest.ini", f"--rootdir={tests}", f"--confcutdir={tests}"),
            *("-p", "no:cacheprovider", "--tb=short", "--color=no"),
            *(["-q", "--collect-only"] if only_list else ["-v"]),
            *(f"{tests}/{name}" for name in self.data["test_files"]),
        ]

    def _read(self, sandbox: Sandbox, path: str, console: IO[bytes]) -> None:
        try:
            report = b"".join(stream.read() for _, stream in sandbox.get([path], limits().report_mb * MB))
        except LimitError:
            self.outcome.limit = "report"
            return
        try:
            if "script" in self.data:
                self._read_script(report, console)
            elif report:
                self._read_recorded(json.loads(report))
        except (InputError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            self.outcome.tests = {}
            self.outcome.problems.append(f"The test report cannot be read: {error}")

    def _read_recorded(self, report: dict[str, Any]) -> None:
        tests, outcome = report["tests"], self.outcome
        outcome.source = "pytest"
        outcome.tests = {test: TestStatus(result["status"]) for test, result in tests.items()}
        outcome.messages = {
            test: str(result["message"]) for test, result in tests.items() if result["message"]
        }
        outcome.problems += map(str, report["collection_errors"])
        known = {"error", "regression", "functionality", *self.data["markers"]}
        marked = {test: sorted(known & set(result["markers"])) for test, result in tests.items()}
        outcome.data["markers"] = {test: markers for test, markers in marked.items() if markers}

    def _read_script(self, report: bytes, console: IO[bytes]) -> None:
        """The exit code is one test. Any that the script's runner names are more."""
        from evaluations.reports.reading import read_console, read_report

        console.seek(0)
        found = read_report("The script's report", io.BytesIO(report)) if report else read_console(console)
        own = TestStatus.FAILED if self.outcome.exit_codes["tests"] else TestStatus.PASSED
        self.outcome.tests = {**found.tests, SCRIPT_TEST: own}
        self.outcome.messages = dict(found.messages)
        self.outcome.source = found.runner or "the script's exit code"
