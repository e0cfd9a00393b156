"""Reads the tutorial's commands, and runs them as its reader would."""

import re
import subprocess
from dataclasses import dataclass

from tests.support.shop import ROOT

TUTORIAL = ROOT / "docs" / "tutorial.md"
SEPARATOR = "=== next step ==="


@dataclass(frozen=True)
class Step:
    """A block of commands, and what the block straight after it says that they print."""

    commands: str
    shown: str

    def lines_missing_from(self, printed):
        """Spacing does not matter, and `...` stands for any text."""
        printed = [" ".join(line.split()) for line in printed.splitlines()]

        def is_printed(line):
            pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
            return any(re.fullmatch(pattern, each) for each in printed)

        return [line for line in self.shown.splitlines() if line and not is_printed(line)]


_BLOCKS = re.findall(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", TUTORIAL.read_text(), re.DOTALL)
FROM_A_CLONE, FROM_A_WHEEL, ACTIVATE, *SECOND_TERMINAL = (Step(*block) for block in _BLOCKS)


def run_steps(steps, folder, env):
    """Run them in one shell. Each command must succeed, and print what the tutorial shows."""
    script = f"echo {SEPARATOR}\n".join(step.commands for step in steps)
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=env, **output)
    assert done.returncode == 0, done.stdout
    for step, printed in zip(steps, done.stdout.split(SEPARATOR), strict=True):
        missing = step.lines_missing_from(printed)
        assert not missing, f"{step.commands}did not print {missing}, but:\n{printed}"
    return done.stdout
