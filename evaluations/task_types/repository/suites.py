"""Runs a recipe's suites in a sandbox and reads their results."""

import io
import posixpath
import shlex
import tempfile
from collections.abc import Iterator
from typing import IO

from evaluations.errors import InputError, LimitError
from evaluations.limits import MB, limits
from evaluations.recipes.commands import suite_command
from evaluations.recipes.recipe import Recipe, Server, Suite
from evaluations.reports.reading import Report, merge, read_console, read_report
from evaluations.reports.report import FAILING
from evaluations.sandbox import Command, Exit, Sandbox, Sink
from evaluations.task_types.base import RunContext
from evaluations.verdicts import Outcome

EMPTY_TAR = bytes(1024)


def id_prefix(recipe: Recipe, suite: Suite) -> str:
    """Keeps apart the tests of two suites that have the same id."""
    return f"{suite.name}: " if len(recipe.suites) > 1 else ""


def run_suites(bench: RunContext, sandbox: Sandbox, recipe: Recipe) -> Outcome:
    outcome = Outcome()
    server = recipe.server
    for number, suite in enumerate(recipe.suites):
        run = _SuiteRun(bench, sandbox, recipe, suite, outcome)
        if all(run.prepare("build", script) for script in suite.build) and (
            server is None or run.prepare("server", _start_script(server, sandbox))
        ):
            server = None
            run.test(f"{sandbox.scratch}/report-{number}.xml")
        if outcome.limit:
            break
    return outcome


def _start_script(server: Server, sandbox: Sandbox) -> str:
    log = shlex.quote(f"{sandbox.scratch}/server.log")
    return f"""\
: > {log}
( {server.command}
) >> {log} 2>&1 < /dev/null &
until grep -qF -e {shlex.quote(server.ready)} {log}; do
  kill -0 $! 2> /dev/null || {{ cat {log}; exit 1; }}
  sleep 0.1
done
cat {log}"""


class _SuiteRun:
    def __init__(
        self, bench: RunContext, sandbox: Sandbox, recipe: Recipe, suite: Suite, outcome: Outcome
    ) -> None:
        self.bench, self.sandbox, self.recipe, self.suite, self.outcome = (
            bench,
            sandbox,
            recipe,
            suite,
            outcome,
        )
        self.max_bytes = limits().report_mb * MB

    def prepare(self, step: str, script: str) -> bool:
        ended = self._run(step, script)
        if ended.code:
            self.outcome.failed_step = step
        return not (ended.code or ended.limit)

    def test(self, report_path: str) -> None:
        script = suite_command(self.suite, report_path)
        folder = posixpath.normpath(posixpath.join(self.sandbox.folder, self.suite.workdir))
        patterns = [posixpath.normpath(posixpath.join(folder, glob)) for glob in self.suite.reports]
        try:
            self._clear(patterns)
            if report_path in script:
                patterns += [report_path, f"{report_path}/**"]
            # Where files are asked for, no status comes from the console, on which any code can print.
            report = self._test_with_files(script, patterns) if patterns else self._test_with_console(script)
        except LimitError:
            self.outcome.limit = "report"
            return
        if report:
            prefix = id_prefix(self.recipe, self.suite)
            self.outcome.tests.update(
                {prefix + test: str(status) for test, status in report.tests.items() if test.strip()}
            )
            self.outcome.messages.update({prefix + test: text for test, text in report.messages.items()})
            self.outcome.problems += report.problems
            self.outcome.source = report.runner
            if report.aliases:
                self.outcome.data.setdefault("aliases", {}).update(report.aliases)
            for name, found in (("repeats", report.repeats), ("skips", report.skips)):
                if found:
                    noted = {prefix + test: list(map(str, each)) for test, each in found.items()}
                    self.outcome.data.setdefault(name, {}).update(noted)
            if report.failures_only:
                self.outcome.data["failures_only"] = True

    def _run(self, step: str, script: str, tee: Sink | None = None) -> Exit:
        command = Command(
            script, self.recipe.timeout_seconds, self.suite.workdir, self.recipe.env | self.suite.env
        )
        name = step.capitalize() + (f" ({self.suite.name})" if len(self.recipe.suites) > 1 else "")
        ended = self.bench.run(self.sandbox, name, command, tee)
        self.outcome.limit = ended.limit
        if step == "test":
            self.outcome.exit_codes[self.suite.name] = ended.code
            self.outcome.seconds += ended.seconds
        return ended

    def _clear(self, patterns: list[str]) -> None:
        """Remove reports that the snapshot, the patch or the build left where the real ones will be."""
        if patterns and (stale := [path for path, _ in self.sandbox.get(patterns, self.max_bytes)]):
            self.sandbox.put(io.BytesIO(EMPTY_TAR), "/", [path.lstrip("/") for path in stale])

    def _test_with_files(self, script: str, patterns: list[str]) -> Report | None:
        with tempfile.SpooledTemporaryFile(MB) as console:
            if self._run("test", script, self._tee(console)).limit:
                return None
            reports = list(self._read_files(self.sandbox.get(patterns, self.max_bytes)))
            if not reports:
                self.outcome.problems.append("No readable report file was written.")
                return None
            report = merge(reports)
            self._hold_against_console(report, console)
        return report

    def _tee(self, console: IO[bytes]) -> Sink:
        return lambda data: console.tell() > self.max_bytes or console.write(data)

    def _hold_against_console(self, report: Report, console: IO[bytes]) -> None:
        """Note how many more failures the console's totals have than the report, if it has totals."""
        unreported = 0
        if console.tell() <= self.max_bytes:
            console.seek(0)
            if not (totals := read_console(console).totals):
                return
            results = (
                each for test, status in report.tests.items() for each in report.repeats.get(test, [status])
            )
            unreported = max(totals["failed"] - sum(status in FAILING for status in results), 0)
        self.outcome.data.setdefault("unreported", {})[self.suite.name] = unreported

    def _read_files(self, files: Iterator[tuple[str, IO[bytes]]]) -> Iterator[Report]:
        for path, content in files:
            try:
                yield read_report(posixpath.basename(path), content, root=self.sandbox.folder)
            except LimitError:
                raise
            except InputError as error:
                self.outcome.problems.append(str(error))

    def _test_with_console(self, script: str) -> Report | None:
        with tempfile.SpooledTemporaryFile(MB) as console:
            ended = self._run("test", script, self._tee(console))
            if console.tell() > self.max_bytes and not ended.limit:
                raise LimitError
            console.seek(0)
            try:
                return read_console(console)
            except InputError as error:
                self.outcome.problems.append(str(error))
                return None
