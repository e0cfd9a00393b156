"""An evaluator at a terminal, with a real git that has no identity and no configuration."""

import html
import os
import re
import shutil
import subprocess

from evaluations.trees.git import plain_environment
from tests.support.needs import missing
from tests.support.shop import FIX, git, work_off


def evaluator(benchmark, name="evaluator", role=2):
    from django.contrib.auth.models import User

    user = User.objects.create_user(name)
    benchmark.memberships.create(user=user, role=role)
    return user


def ready(tasks):
    """Validate the tasks for real."""
    from evaluations.services.grading.validating import request_validation

    for task in tasks.values():
        request_validation(task)
    work_off()
    for task in tasks.values():
        task.refresh_from_db()
    return tasks


def answer(folder, line=FIX):
    """Do what an assistant would in the shop's workspace."""
    path = folder / "shop" / "prices.py"
    path.write_text(path.read_text().replace("    return", line + "    return"))


def objects_in(folder, kind=""):
    """Every object of the repository, reachable or not."""
    rows = git(folder, "cat-file", "--batch-all-objects", "--batch-check").splitlines()
    return {row.split()[0] for row in rows if kind in row}


PWSH = ["pwsh", "-NoProfile", "-NonInteractive", "-Command"]
SHELLS = {
    "bash": ["bash", "-c"],
    # Only at its prompt does zsh give "!" a meaning.
    "zsh": ["sh", "-c", 'printf "%s\\n" "$0" | zsh -f -i +m'],
    "pwsh": PWSH,
    # Windows PowerShell 5.1 hands arguments to programs in this older way.
    "pwsh-legacy": [*PWSH, "$PSNativeCommandArgumentPassing = 'Legacy';"],
}


def type_in(folder, line, ok=True, shell="bash", home=None):
    """Run a line as pasted into a shell, and return all that it printed."""
    env = plain_environment() | {"no_proxy": "*", "HOME": os.devnull}
    env.pop("EMAIL", None)
    if shell != "bash":
        if not shutil.which(shell.partition("-")[0]):
            missing(f"the shell {shell}")
        env |= {"HOME": home, "POWERSHELL_TELEMETRY_OPTOUT": "1"}
        env |= {"POWERSHELL_UPDATECHECK": "Off", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    done = subprocess.run([*SHELLS[shell], line], cwd=folder, env=env, capture_output=True, text=True)
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    return done.stdout + done.stderr


def lines_on(response):
    """The lines to copy on a workspace's page, by name."""
    found = re.findall(r'data-line="([\w-]+)".*?<code>(.*?)</code>', response.text, re.DOTALL)
    return {name: html.unescape(line) for name, line in found}
