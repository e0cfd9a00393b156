"""Carrying out an ORS client's tool calls in a live sandbox."""

from dataclasses import dataclass
from shlex import quote
from threading import Event

from pydantic import BaseModel

from evaluations.limits import MB
from evaluations.ors_tools import BASH_SECONDS, Bash, CreateFile, StrReplace, View
from evaluations.sandbox import Command, Sandbox

MAX_OUTPUT_BYTES = MB
MAX_FILE_BYTES = 10 * MB
# The output goes by way of a file, so that a process left in the background holds nothing up.
RUN = f"""
work=$(mktemp -d "$SCRATCH/call.XXXXXX") && cat > "$work/script" || exit
{{ timeout -s KILL {BASH_SECONDS} "$(command -v bash || echo sh)" "$work/script" \
    < /dev/null > "$work/output" 2>&1; }} 2> /dev/null
code=$?
head -c {MAX_OUTPUT_BYTES + 1} "$work/output"
rm -rf "$work"
exit $code
"""


@dataclass(frozen=True)
class Answer:
    output: bytes
    exit_code: int = 0


class SandboxSpent(Exception):
    """A limit ended the sandbox. The message names it."""


class Tools:
    """A failure of the tool itself, such as a missing file, is an answer like any other."""

    def __init__(self, sandbox: Sandbox, stop: Event, user: str = "") -> None:
        self._sandbox = sandbox
        self._stop = stop
        self._user = user

    def use(self, call: BaseModel) -> Answer:
        if "\0" in getattr(call, "path", "") or len(getattr(call, "path", "")) > 4096:
            return Answer(b"That is not a file's path.", 1)
        match call:
            case Bash():
                answer = self._bash(call)
            case View():
                answer = self._view(call)
            case CreateFile():
                answer = self._write(call.path, _encode(call.content))
            case StrReplace():
                answer = self._replace(call)
        if len(answer.output) <= MAX_OUTPUT_BYTES:
            return answer
        return Answer(answer.output[:MAX_OUTPUT_BYTES] + b"\n[The output is cut at 1 MB.]", answer.exit_code)

    def _bash(self, call: Bash) -> Answer:
        return self._run(RUN, _encode(call.command))

    def _view(self, call: View) -> Answer:
        path = _argument(call.path)
        listing = self._run(f"test -d {path} && find {path} -maxdepth 2 -name .git -prune -o -print | sort")
        if listing.exit_code == 0:
            return listing
        file = self._read(call.path)
        if file.exit_code:
            return file
        lines = file.output.removesuffix(b"\n").split(b"\n")
        first, last = call.view_range or (1, -1)
        last = len(lines) if last == -1 else last
        if not 1 <= first <= min(last, len(lines)):
            return Answer(b"view_range must lie within lines 1 to %d." % len(lines), 1)
        return Answer(b"".join(b"%6d\t%s\n" % row for row in enumerate(lines[first - 1 : last], first)))

    def _replace(self, call: StrReplace) -> Answer:
        file = self._read(call.path)
        if file.exit_code:
            return file
        if (count := file.output.count(_encode(call.old_str))) != 1:
            return Answer(b"Nothing was replaced: old_str occurs %d times, and must occur once." % count, 1)
        return self._write(call.path, file.output.replace(_encode(call.old_str), _encode(call.new_str)))

    def _read(self, path: str) -> Answer:
        file = self._run(f"test -f {_argument(path)} && head -c {MAX_FILE_BYTES + 1} {_argument(path)}")
        if file.exit_code:
            return Answer(_encode(f"There is no readable file {path}."), 1)
        if len(file.output) > MAX_FILE_BYTES:
            return Answer(_encode(f"{path} is larger than {MAX_FILE_BYTES // MB} MB. Use bash."), 1)
        return file

    def _write(self, path: str, content: bytes) -> Answer:
        target = _argument(path)
        written = self._run(f'mkdir -p "$(dirname {target})" && timeout 60 tee {target} > /dev/null', content)
        return written if written.exit_code else Answer(_encode(f"Wrote {path}."))

    def _run(self, script: str, stdin: bytes = b"") -> Answer:
        output = bytearray()
        environment = {"SCRATCH": self._sandbox.scratch}
        command = Command(script, BASH_SECONDS + 60, env=environment, stdin=stdin, user=self._user)

        def keep(data: bytes) -> None:
            if len(output) <= MAX_FILE_BYTES:
                output.extend(data)

        ended = self._sandbox.exec(command, keep, self._stop)
        if ended.limit:
            raise SandboxSpent(f"The sandbox reached its {ended.limit} limit.")
        if ended.code and ended.seconds >= BASH_SECONDS:
            output += b"\n[Stopped after %d seconds.]" % BASH_SECONDS
        return Answer(bytes(output), ended.code)


def _argument(path: str) -> str:
    path = _encode(path).decode()
    return quote(path if path.startswith("/") else f"./{path}")


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")
