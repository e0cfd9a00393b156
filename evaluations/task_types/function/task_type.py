"""Function tasks: one Python function, called on hidden inputs and compared with a reference solution."""

from __future__ import annotations

import base64
import io
import json
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, TypedDict

from evaluations.errors import InputError, NotApplied, PlatformError
from evaluations.recipes.recipe import Recipe
from evaluations.records import TaskRecord
from evaluations.run_kinds import ReferenceRole
from evaluations.sandbox import Command, SandboxSpec
from evaluations.task_types.base import Content, Importing, Reference, RunContext, TaskType
from evaluations.task_types.function import FUNCTION_NAME
from evaluations.task_types.function.columns import LAYOUT
from evaluations.task_types.function.unwrapping import unwrap
from evaluations.task_types.own_recipes import own_recipe
from evaluations.trees.files import File, Files
from evaluations.trees.mirror import EMPTY_TREE
from evaluations.verdicts import Cause, Findings, Judgement, Outcome, TestStatus, Verdict

if TYPE_CHECKING:
    from evaluations.recipes.config import Config
    from evaluations.trees.mirror import Mirror

SOLUTION = "solution.py"
FUNCTION_FOLDER = "/app"  # The working folder of a live sandbox.
TESTS = "tests.json"
UNWRAPPED = "Took the program out of its code fence, and left out any chat text around it."
GROUP_TESTS = {"base": "inputs", "plus": "extra inputs"}  # Each group of inputs is one test.
SUGGESTED_IMAGE = "python:3.11-slim"

# The grader's modules, each after those that it imports, and the script that loads them from stdin.
# Starting Python takes longer than most samples do, so this process stays and forks a grader for each job.
# It reads nothing of a job but those modules.
GRADER_MODULES = ("values", "oracles", "confinement", "calling", "grading")
BOOT = """
import json, os, sys
del sys.path[0]
def read(size, data=b""):
    while len(data) < size:
        data += os.read(0, size - len(data)) or sys.exit("The grader was cut short." if data else 0)
    return data
while True:
    sources = read(int(read(10)))
    if "grader" not in sys.modules:
        package = sys.modules["grader"] = type(sys)("grader")
        package.__path__ = []
        for name, text in json.loads(sources):
            module = sys.modules["grader." + name] = type(sys)("grader." + name)
            module.__package__ = "grader"
            exec(compile(text, name + ".py", "exec"), module.__dict__)
    module.grade_in_child()
"""
# A fixed seed gives sets the same order in the reference and in every sample.
GRADER_ENV = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

FAILURES = {
    "wrong": (Verdict.UNRESOLVED, Cause.MISSED_TARGETS, "gave a wrong answer"),
    "size": (Verdict.UNRESOLVED, Cause.MISSED_TARGETS, "gave an answer far larger than the right one"),
    "raised": (Verdict.UNRESOLVED, Cause.MISSED_TARGETS, "raised an exception"),
    "exited": (Verdict.UNRESOLVED, Cause.NO_RESULTS, "exited without an answer"),
    "time": (Verdict.TIMED_OUT, None, "ran past the time limit"),
    "memory": (Verdict.OUT_OF_MEMORY, None, "ran out of memory"),
    "disk": (Verdict.UNRESOLVED, Cause.PAST_LIMIT, "wrote past the disk limit"),
}


@cache
def _grader_source() -> bytes:
    folder = files("evaluations.task_types.function.grader")
    sources = [(name, folder.joinpath(f"{name}.py").read_text("utf-8")) for name in GRADER_MODULES]
    packed = json.dumps(sources).encode()
    return b"%010d%s" % (len(packed), packed)


def grader_command(job: Mapping[str, Any], parts: Sequence[bytes], timeout_seconds: float) -> Command:
    """`parts` are the sample, the tests, the reference and its recorded answers. None reaches the disk."""
    frames = [b"%d\n%s" % (len(part), part) for part in (json.dumps(job).encode(), *parts)]
    return Command(
        shlex.join(["exec", "python3", "-s", "-c", BOOT]),
        timeout_seconds,
        env=GRADER_ENV,
        stdin=b"".join([_grader_source(), *frames]),
        resident=True,
    )


def join_completion(prompt: str, completion: str) -> str:
    """The prompt continued by the completion, with the line break that many prompts lack."""
    last_line = prompt.rpartition("\n")[2]
    if last_line.strip():
        finished = last_line.rstrip().endswith(('"""', "'''", ":")) or last_line.lstrip().startswith("#")
        needs_break = finished and not completion.startswith(("\n", "\r"))
    else:
        needs_break = bool(last_line) and completion.startswith((" ", "\t"))
    return prompt + "\n" * needs_break + completion


def _program(text: str) -> Files:
    return {SOLUTION: File(text.encode(errors="backslashreplace"))}


def _explanation(result: Mapping[str, Any]) -> str:
    labels = {"input": "Input", "expected": "Expected", "actual": "Actual", "difference": "Difference"}
    return "\n".join(f"{label}: {result[key]}" for key, label in labels.items() if result.get(key))


def _sentence(content: Content, group: str, result: Mapping[str, Any]) -> str:
    """What went wrong and where, without the input or its answer."""
    what = FAILURES[result["failure"]][2]
    if result.get("loading"):
        return f"{what} while it was being loaded"
    total = content.data["inputs"].get(group)
    noun = "extra input" if group == "plus" else "input"
    return f"{what} on {noun} {max(result['passed'], 0) + 1}" + (f" of {total}" if total else "")


class FunctionMetrics(TypedDict, total=False):
    plus: bool  # Whether it is right on the extra inputs, where the problem has any.


class FunctionType(TaskType):
    name = FUNCTION_NAME
    label = "Function"
    summary = "The assistant writes one Python function from its signature and docstring."
    layout = LAYOUT
    one_test_covers_many_inputs = True
    takes_pasted_solution = True
    where_to_work = f"Write your answer in {SOLUTION} in the working folder: {FUNCTION_FOLDER}/{SOLUTION}."

    def build(self, record: TaskRecord, importing: Importing) -> Content:
        if not {"gold", "tests"} <= record.files.keys():
            raise InputError("A function task needs a reference solution and inputs.")
        data = record.data | {"key": record.key, "recipe": record.recipe}
        return Content(
            start_tree=importing.mirror.make_tree(_program(record.prompt)),
            prompt=record.prompt,
            recipe=self._recipe(importing.config, data),
            gold_tree=importing.mirror.make_tree(record.files["gold"]),
            tests_tree=importing.mirror.make_tree(record.files["tests"]),
            data=data,
        )

    def title(self, record: TaskRecord, content: Content) -> str:
        return content.data["entry_point"]

    def reconfigure(self, mirror: Mirror, content: Content, config: Config) -> Content:
        return replace(content, recipe=self._recipe(config, content.data))

    def _recipe(self, config: Config, data: dict[str, Any]) -> Recipe:
        return own_recipe(config, self.name, data["key"], data["recipe"], SUGGESTED_IMAGE)

    def files_from_text(self, content: Content, text: Mapping[str, str]) -> Files:
        if "solution" in text:
            return _program(text["solution"])
        if "completion" in text:
            return _program(join_completion(content.prompt, text["completion"]))
        raise NotApplied("The sample has neither a solution nor a completion.")

    def repair(self, mirror: Mirror, content: Content, solution_tree: str) -> tuple[str, list[str]]:
        text = (mirror.read_file(solution_tree, SOLUTION) or b"").decode("utf-8-sig", errors="replace")
        program = unwrap(text, content.data["entry_point"], content.prompt)
        return (solution_tree, []) if program is None else (mirror.make_tree(_program(program)), [UNWRAPPED])

    def is_protected(self, mirror: Mirror, content: Content) -> Callable[[str], bool]:
        return lambda path: path != SOLUTION

    def sandbox_spec(self, mirror: Mirror, content: Content) -> SandboxSpec:
        return SandboxSpec(content.recipe, EMPTY_TREE, switch_users=True)

    def live_spec(
        self, mirror: Mirror, content: Content, start_tree: str, limits: Mapping[str, Any]
    ) -> SandboxSpec:
        return super().live_spec(mirror, content, start_tree, {**limits, "folder": FUNCTION_FOLDER})

    def references(self, content: Content) -> list[Reference]:
        # One run does it all: the reference twice, and the starting code against its answers.
        return [Reference(ReferenceRole.GOLD, content.gold_tree)]

    def execute(self, bench: RunContext, content: Content, tree: str, findings: Findings | None) -> Outcome:
        mirror = bench.mirror
        recorded = b""
        if findings:
            with bench.open_asset(findings.data["answers"]) as asset:
                recorded = asset.read()
        parts = [
            mirror.read_file(tree if findings else content.start_tree, SOLUTION) or b"",
            mirror.read_file(content.tests_tree, TESTS) or b"",
            mirror.read_file(content.gold_tree, SOLUTION) or b"",
            recorded,
        ]
        output = bytearray()
        with (
            bench.sandbox(self.sandbox_spec(mirror, content), shared=True) as sandbox,
            bench.steps.open(f"Call {content.data['entry_point']}") as log,
        ):
            job = {
                "scratch": sandbox.scratch,
                "isolated": sandbox.isolated,
                "memory_bytes": content.recipe.memory_mb * 1024 * 1024,
            }
            command = grader_command(job, parts, content.recipe.timeout_seconds)
            ending = sandbox.exec(command, output.extend, bench.steps.stop)
            log.exit_code = ending.code
            if ending.limit or ending.code:
                log.write(bytes(output))
                bench.spend(sandbox)
                if ending.limit:
                    return Outcome(limit=ending.limit, seconds=ending.seconds)
                last_words = output.decode(errors="replace").strip().rpartition("\n")[2]
                raise PlatformError(f"The function grader ended with code {ending.code}: {last_words}")
            report = json.loads(output.rstrip(b"\n\0").rpartition(b"\n")[2])
            if not report.pop("clean"):
                bench.spend(sandbox)
            outcome = self._outcome(report, ending.seconds)
            for test, status in outcome.tests.items():
                lines = [f"{test}: {status}", *outcome.messages.get(test, "").splitlines()]
                log.write("".join(f"{line}\n" for line in lines).encode(errors="backslashreplace"))
        if "recorded" in report:
            report["answers"] = bench.save_asset(io.BytesIO(base64.b64decode(report.pop("recorded"))))
        return outcome

    def _outcome(self, report: dict[str, Any], seconds: float) -> Outcome:
        outcome = Outcome(source="Goldrun's function grader", seconds=seconds, data=report)
        for group, result in report.get("groups", {}).items():
            test = GROUP_TESTS[group]
            outcome.tests[test] = TestStatus.FAILED if "failure" in result else TestStatus.PASSED
            if "failure" in result:
                outcome.messages[test] = _explanation(result)
            if result.get("failure") in ("time", "memory") and group == "base":
                outcome.limit = result["failure"]
        return outcome

    def ran_out_of_wall_time(self, outcome: Outcome) -> bool:
        # Where the grader reported, the limit was one of CPU time, which waiting for a core does not use.
        return outcome.limit == "time" and not outcome.data

    def validate(self, content: Content, outcomes: Mapping[str, Sequence[Outcome]]) -> Findings:
        [gold] = outcomes[ReferenceRole.GOLD]
        report = gold.data
        if not report:
            return Findings(quarantine=f"The reference solution ran past the {gold.limit} limit.")
        if "broken" in report:
            return Findings(quarantine=f"The reference solution fails: {report['broken']}.")
        for group, result in report["groups"].items():
            if "failure" in result:
                again = ", when called a second time" if content.data["inputs"] else ""
                return Findings(
                    quarantine=f"The reference solution {_sentence(content, group, result)}{again}."
                )
        if "failure" not in report["baseline"]["base"]:
            return Findings(quarantine="The starting code passes already.")
        warnings = []
        if content.recipe.install and not report["numpy"]:
            warnings.append("NumPy is not installed in the sandbox, so a sample that imports it fails.")
        required = [GROUP_TESTS["base"]]
        return Findings(
            required=required, fail_to_pass=required, warnings=warnings, data={"answers": report["answers"]}
        )

    def judge(self, content: Content, findings: Findings, outcome: Outcome) -> Judgement:
        groups = outcome.data.get("groups", {})
        plus = groups.get("plus")
        metrics = FunctionMetrics()
        if "plus" in content.data["inputs"]:
            metrics["plus"] = bool(plus and "failure" not in plus)
        base = groups.get("base")
        if not base:
            verdict, cause, what = FAILURES.get(outcome.limit, FAILURES["exited"])
            return Judgement(verdict, f"The solution {what}.", cause, dict(metrics))
        if "failure" in base:
            verdict, cause, _ = FAILURES[base["failure"]]
            if base.get("loading") and base["failure"] == "raised":
                cause = Cause.BROKE_BUILD
            return Judgement(
                verdict, f"The solution {_sentence(content, 'base', base)}.", cause, dict(metrics)
            )
        reason = f"The solution is right on all {base['passed']} inputs"
        if plus and "failure" in plus:
            reason += f", but {_sentence(content, 'plus', plus)}, which counts in the plus score alone"
        elif plus:
            reason += f" and all {plus['passed']} extra inputs"
        return Judgement(Verdict.RESOLVED, f"{reason}.", None, dict(metrics))


FUNCTION = FunctionType()
