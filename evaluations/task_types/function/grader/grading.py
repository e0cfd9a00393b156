"""The grader's own process, the only one that sees expected answers.

Standard input holds frames, each a line with a length and then that many bytes: the job, the sample,
the tests, the reference and its recorded answers. Standard output gets one line of JSON, then a NUL.
"""

from __future__ import annotations

import binascii
import contextlib
import hashlib
import json
import os
import signal
import sys
import zlib

from . import oracles
from .calling import Callee, Failure, arguments_of, describe, load
from .confinement import Confinement, close_to_own_user
from .values import decode, difference, shorten, show

# EvoEval allows the larger of 1 s and 4 times the reference's time, by the wall clock of a fast machine.
# The extra second lets a correct but slow sample pass on a slow one.
CALL_SECONDS = 2.0
REFERENCE_FACTOR = 4
TOTAL_SECONDS = 60.0
LOAD_SECONDS = 10.0
REFERENCE_SECONDS = 60.0
COMPARING_SECONDS = 60.0
KEPT_BYTES = 2048  # Of a larger answer only the digest is kept, and the reference is asked again if need be.
ANSWER_BYTES = 128 * 1024 * 1024
REFERENCE_BYTES = 1024 * 1024 * 1024
USUAL_IMPORTS = ("collections", "itertools", "math", "re", "typing")  # Loaded once, not by every sample.


def read_frame() -> bytes:
    """Unbuffered, so that nothing further on is in memory when the sample's process is made."""
    header = b""
    while not header.endswith(b"\n"):
        header += _read(1)
    return _read(int(header))


def _read(size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        chunk = os.read(0, min(size - len(data), 1 << 20))
        if not chunk:
            raise EOFError("The job was cut short.")
        data += chunk
    return bytes(data)


def _fingerprint(data: bytes) -> str:
    if len(data) <= KEPT_BYTES:
        return binascii.b2a_base64(data, newline=False).decode()
    return "#" + hashlib.sha256(data).hexdigest()


def _give_up(signal_number: int, frame: object) -> None:
    raise TimeoutError


class Grader:
    def __init__(self, confinement: Confinement, tests: dict, reference: bytes) -> None:
        self.confinement = confinement
        self.tests = tests
        self.name = tests["entry_point"]
        self.oracle = getattr(oracles, tests["oracle"]) if tests.get("oracle") else None
        self.reference = reference

    def callee(self) -> contextlib.closing[Callee]:
        return contextlib.closing(Callee(self.confinement, reference=True))

    def reference_answers(self, inputs: list, keep: object) -> list:
        """`keep(answer, seconds)` for each input. A failure's detail names the input."""
        answers: list = []
        with self.callee() as callee:
            callee.load(self.reference, self.name, LOAD_SECONDS)
            callee.ask(inputs, [REFERENCE_SECONDS] * len(inputs))
            try:
                for _ in inputs:
                    answers.append(keep(*callee.answer(REFERENCE_SECONDS, REFERENCE_BYTES)))  # type: ignore[operator]
            except Failure as failure:
                raise Failure(failure.kind, f"input {len(answers) + 1}: {failure.detail}") from None
        return answers

    def record(self) -> dict:
        """Per group of inputs, the reference's fingerprint, size and CPU seconds for each."""
        return {
            group: self.reference_answers(
                inputs, lambda data, seconds: [_fingerprint(data), len(data), round(seconds, 3)]
            )
            for group, inputs in self.tests["inputs"].items()
        }

    def expected(self, given: str | list, fingerprint: str) -> object:
        if not fingerprint.startswith("#"):
            return decode(binascii.a2b_base64(fingerprint))
        try:
            return decode(self.reference_answers([given], lambda data, seconds: data)[0])
        except Failure as failure:
            raise RuntimeError(f"The reference solution failed when asked again: {failure.detail}") from None

    def grade(self, callee: Callee, source: bytes, recorded: dict) -> dict:
        """Results by group. A group is tried only if those before it passed."""
        groups = list(self.tests["inputs"]) or ["base"]
        try:
            callee.load(source, self.name, LOAD_SECONDS)
        except Failure as failure:
            return {groups[0]: {"failure": failure.kind, "loading": True, "actual": failure.detail}}
        if not self.tests["inputs"]:
            return {"base": self.run_check(callee)}
        results = {}
        for group in groups:
            results[group] = self.run_inputs(callee, self.tests["inputs"][group], recorded[group])
            if "failure" in results[group]:
                break
        return results

    def run_inputs(self, callee: Callee, inputs: list, recorded: list) -> dict:
        limits = [max(CALL_SECONDS, REFERENCE_FACTOR * seconds + 1) for _, _, seconds in recorded]
        budget = max(TOTAL_SECONDS, REFERENCE_FACTOR * sum(seconds for _, _, seconds in recorded))
        spent = 0.0
        index = 0
        try:
            callee.ask(inputs, limits)
            for index, (fingerprint, size, _) in enumerate(recorded):
                data, seconds = callee.answer(limits[index], max(ANSWER_BYTES, 2 * size))
                spent += seconds
                if spent > budget:
                    raise Failure("time", f"more than {budget:.3g} s of CPU time on all inputs together")
                if len(data) != size or _fingerprint(data) != fingerprint:
                    wrong = self.compare(inputs[index], self.expected(inputs[index], fingerprint), data)
                    if wrong:
                        break
            else:
                return {"passed": len(inputs), "seconds": spent}
        except Failure as failure:
            callee.close()
            fingerprint, size, _ = recorded[index]
            # Not worth another slow call of the reference, when there is no answer to set beside it.
            expected = f"a large value ({size:,} bytes)"
            if size <= KEPT_BYTES:
                expected = show(self.expected(inputs[index], fingerprint))
            wrong = {"failure": failure.kind, "expected": expected, "actual": failure.detail}
        given = inputs[index]
        text = shorten(given) if isinstance(given, str) else show(given).removeprefix("[").removesuffix("]")
        return {"passed": index, "seconds": spent, "input": f"{self.name}({text})", **wrong}

    def compare(self, given: str | list, expected: object, data: bytes) -> dict:
        """Nothing if the answer is right, else what to show of it."""
        wrong = {"failure": "wrong", "expected": show(expected), "actual": "an answer that cannot be read"}
        signal.setitimer(signal.ITIMER_PROF, COMPARING_SECONDS)
        try:
            actual = decode(data)
            found = None if self.oracle else difference(expected, actual)
            if not found and not self.oracle:
                return {}
            wrong["actual"] = show(actual)
            if self.oracle:
                if self.oracle(arguments_of(given), actual, expected):
                    return {}
                wrong["expected"] += ", or another answer that meets the problem"
            elif found and found[0]:
                wrong["difference"] = f"at {found[0]}, expected {show(found[1])} and got {show(found[2])}"
        except Exception:  # Bytes that are no value, or a value of a shape that the oracle cannot follow.
            pass
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        return wrong

    def run_check(self, callee: Callee) -> dict:
        """Run HumanEval's `check(candidate)` here, with a candidate that calls across to the sample."""
        import random

        last = {"passed": -1, "seconds": 0.0, "input": "", "actual": ""}

        def candidate(*arguments: object) -> object:
            last["passed"] += 1  # type: ignore[operator]
            last["input"] = f"{self.name}({', '.join(map(show, arguments))})"
            callee.ask_with(arguments, CALL_SECONDS + 1)
            data, seconds = callee.answer(CALL_SECONDS + 1, ANSWER_BYTES)
            last["seconds"] += seconds  # type: ignore[operator]
            value = decode(data)
            last["actual"] = show(value)
            return value

        try:
            with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
                names = load(self.reference)  # Tests may use the problem's helper functions.
                names[self.name] = candidate
                exec(compile(self.tests["check"], "test", "exec", dont_inherit=True), names)
                random.seed(0)
                names["check"](candidate)
        except Failure as failure:
            return {**last, "failure": failure.kind, "actual": failure.detail}
        except Exception as error:
            return {**last, "failure": "wrong", "expected": self.failed_line(error)}
        return {"passed": last["passed"] + 1, "seconds": last["seconds"]}  # type: ignore[operator]

    def failed_line(self, error: Exception) -> str:
        import traceback

        lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == "test"]
        if not lines or not lines[-1]:
            return describe(error)
        return shorten(self.tests["check"].split("\n")[lines[-1] - 1].strip())

    def validate(self, start: bytes) -> dict:
        """Record the reference's answers, then grade it and the starting code as samples."""
        try:
            recorded = self.record()
        except Failure as failure:
            return {"broken": failure.detail}
        packed = zlib.compress(json.dumps(recorded).encode(), 1)
        result: dict = {"recorded": binascii.b2a_base64(packed).decode()}
        for role, source in (("groups", self.reference), ("baseline", start)):
            with self.callee() as callee:
                result[role] = self.grade(callee, source, recorded)
        return result


def grade_in_child() -> None:
    """Do one job in a new process, so that this one learns nothing that a later sample could inherit."""
    for name in USUAL_IMPORTS:
        __import__(name)
    if os.geteuid():
        close_to_own_user()
    if not (pid := os.fork()):
        _grade()
    if code := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]):
        os._exit(code if code > 0 else 128 - code)
    os.write(1, b"\0")


def _grade() -> None:
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    job = json.loads(read_frame())
    confinement = Confinement(job["scratch"], job["isolated"], job["memory_bytes"])
    with contextlib.closing(Callee(confinement)) as callee:
        # Only now, with the sample's process split off, may anything secret enter this one.
        signal.signal(signal.SIGPROF, _give_up)
        source = read_frame()
        grader = Grader(confinement, json.loads(read_frame()), read_frame())
        recorded = read_frame()
        result: dict
        if recorded:
            result = {"groups": grader.grade(callee, source, json.loads(zlib.decompress(recorded)))}
        else:
            from importlib.util import find_spec

            result = {**grader.validate(source), "numpy": bool(find_spec("numpy"))}
    sys.stdout.write("\n" + json.dumps({**result, "clean": confinement.leave()}) + "\n")
    sys.stdout.flush()
    os._exit(0)  # Tearing down the interpreter would only cost time.
