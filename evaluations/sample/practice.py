"""The tutorial's practice folder: the sample's library with a git history, and answers to its tasks."""

import datetime
import json
from pathlib import Path

from evaluations.errors import InputError
from evaluations.records import Prediction
from evaluations.sample.issue import REPO, Issue, Tree
from evaluations.sample.loading import SAMPLE_TOOLS, issues
from evaluations.task_types.repository import AGENT_NAME
from evaluations.trees.git import run_git

FIXES = 3
TOOLS = SAMPLE_TOOLS[:2]
AUTHOR = "Goldrun's sample"


def write_practice(folder: Path) -> dict[Path, str]:
    """Fill a new or empty folder, and return what each thing in it is."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is there already. Name a new folder, or an empty one.")
    repository, patch, predictions = folder / REPO, folder / "fix.patch", folder / "predictions.jsonl"
    repository.mkdir(parents=True)
    answers = _write_history(repository)
    patch.write_bytes(answers[0].patch or b"")
    predictions.write_text("".join(map(_row, answers)), "utf-8")
    return {
        repository: f"A git repository with {FIXES} fixes in its history",
        patch: f"An answer to the task {answers[0].task}",
        predictions: f"The answers of {' and '.join(TOOLS)} to all {FIXES} tasks",
    }


def _write_history(repository: Path) -> list[Prediction]:
    """Commit each fix on top of the last, and return the answers, which are made for those trees."""
    chosen, answers = issues()[:FIXES], []
    tree = chosen[0].base
    run_git(repository / ".git", "init", "--quiet", "--initial-branch=main", cwd=repository)
    _commit(repository, tree, "Start the library", chosen[0].written["date"] - datetime.timedelta(days=7))
    for each in chosen:
        issue = Issue(each.number, each.written, tree)
        tree = issue.gold | issue.tests
        title, _, report = issue.written["prompt"].strip().partition("\n")
        _commit(repository, tree, f"{title} (#{issue.number})\n{report}", issue.written["date"])
        answers += [one for one in issue.predictions() if one.task_type == AGENT_NAME and one.tool in TOOLS]
    return answers


def _commit(repository: Path, tree: Tree, message: str, day: datetime.date) -> None:
    for path, text in tree.items():
        (repository / path).parent.mkdir(exist_ok=True)
        (repository / path).write_bytes(text.encode())
    signature = {"NAME": AUTHOR, "EMAIL": "sample@example.com", "DATE": f"{day}T12:00:00Z"}
    env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in signature.items()}
    run_git(repository / ".git", "add", "--all", cwd=repository)
    run_git(repository / ".git", "commit", "--quiet", "--message", message, cwd=repository, env=env)


def _row(answer: Prediction) -> str:
    patch = (answer.patch or b"").decode()
    return (
        json.dumps({"instance_id": answer.task, "model_name_or_path": answer.tool, "model_patch": patch})
        + "\n"
    )
