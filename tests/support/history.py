"""Real git repositories with a history to mine."""

import os
import subprocess

import pytest

from evaluations.sample.loading import SAMPLE_CONFIG, issues


class Project:
    """Each commit is made a day after the last, from 2 January 2025 on."""

    def __init__(self, folder, files):
        self.folder, self.day = folder, 1
        folder.mkdir(parents=True)
        self.git("init", "-q", "-b", "main")
        self.commit("Start", files)

    def git(self, *arguments):
        moment = f"2025-01-{self.day:02}T12:00:00Z"
        env = os.environ | {"GIT_AUTHOR_DATE": moment, "GIT_COMMITTER_DATE": moment}
        command = ["git", "-c", "user.name=Tests", "-c", "user.email=tests@example.com", *arguments]
        return subprocess.run(command, cwd=self.folder, env=env, check=True, capture_output=True).stdout

    def commit(self, message, files):
        self.day += 1
        for path, content in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                (self.folder / path).unlink()
            else:
                (self.folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "-A")
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD").decode().strip()

    def fix(self, number, message, **more):
        """Commit the fix and the tests of one of the sample's issues."""
        written = issues()[number - 1].written
        files = {}
        for step in written["fix"]:
            text = files.get(step["path"]) or (self.folder / step["path"]).read_text()
            files[step["path"]] = text.replace(step["old"], step["new"])
        for path, added in written["tests"].items():
            files[path] = f"{(self.folder / path).read_text()}\n{added}"
        return self.commit(message, files | more)

    def merge(self, branch, message):
        self.day += 1
        self.git("checkout", "-q", "main")
        self.git("merge", "-q", "--no-ff", "-m", message, branch)


@pytest.fixture
def tally(tmp_path, monkeypatch):
    """The sample's library as a repository with one commit. `tally.config` is its benchmark.toml."""
    for name in ("GITHUB_TOKEN", "PROMPT_MODEL", "PROMPT_MODEL_URL", "PROMPT_MODEL_KEY"):
        monkeypatch.delenv(f"GOLDRUN_{name}", raising=False)
    project = Project(tmp_path / "tally", issues()[0].base)
    project.config = SAMPLE_CONFIG
    return project
