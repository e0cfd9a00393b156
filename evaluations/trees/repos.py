"""Opening a real repository with GitPython. Import this only where one is fetched or its history is read."""

import os
from pathlib import Path
from typing import Any

from evaluations.configuration import variables
from evaluations.errors import PlatformError
from evaluations.trees.git import DEADLINE_SECONDS, plain_environment

try:
    import git
except ImportError as error:  # GitPython looks for git as it is imported.
    raise PlatformError("Goldrun needs git. Install it and put it on PATH.") from error


class _HostGit(git.Git):
    def execute(self, command: Any, **options: Any) -> Any:  # type: ignore[override]
        return super().execute(command, **{"kill_after_timeout": DEADLINE_SECONDS} | options)


class _PlainGit(_HostGit):
    def execute(self, command: Any, **options: Any) -> Any:  # type: ignore[override]
        env = plain_environment() | {"GIT_LITERAL_PATHSPECS": "1"}
        # GitPython can add variables, but not take any away.
        unset = [part for name in variables().keys() - env.keys() for part in ("-u", name)]
        return super().execute(["env", *unset, *command] if unset else command, env=env, **options)


class HostRepo(git.Repo):
    """Runs git with the host's own configuration, which holds its credentials and proxies. Use `with`."""

    GitCommandWrapperType: type[git.Git] = _HostGit

    def __init__(self, git_dir: Path) -> None:
        super().__init__(git_dir.parent if git_dir.name == ".git" else git_dir, expand_vars=False)
        self.git.set_persistent_git_options(git_dir=str(git_dir.absolute()), c=f"core.hooksPath={os.devnull}")


class PlainRepo(HostRepo):
    """Runs git so that nobody's configuration changes the result. Use `with`."""

    GitCommandWrapperType = _PlainGit


def complaint(error: Exception) -> str:
    """What git said, on one line, without the command that GitPython puts around it."""
    said = getattr(error, "stderr", "").strip().removeprefix("stderr: '").removesuffix("'")
    return " ".join((said or str(error)).split())
