"""The three commands, with LiveSWEBench's flags."""

import datetime
import json
import os
import shutil
import subprocess
import sys
import tempfile
from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from evaluations.errors import InputError, PlatformError, RecipeError
from evaluations.full_disk import NO_ROOM
from evaluations.task_types import DEFAULT_TASK_TYPE
from evaluations.workspaces.handout import folder_name
from evaluations.workspaces.ides import ide_for
from webapp.commandline.evaluator import results
from webapp.commandline.evaluator.folder import Folder
from webapp.commandline.evaluator.opening import open_site
from webapp.commandline.evaluator.site import Row, Site, TaskRef, find_task, home, is_of_repo

RULE = "-" * 32
SUMMARIES = {
    "prepare": "Make a task's workspace: one commit, the start tree. Unsaved work is never replaced.",
    "generate-patch": "Write the workspace's changes as a patch, new and uncommitted files included.",
    "test": "Grade the newest patch that generate-patch wrote, and save its log beside it.",
}


def main(name: str, arguments: list[str]) -> None:
    options = _parser(name).parse_args(arguments)
    try:
        options.tool_name = _checked_tool(options.tool_name, needed=name == "generate-patch")
        {"prepare": prepare, "generate-patch": generate_patch, "test": grade}[name](options)
    except (InputError, PlatformError, RecipeError) as error:
        _say(str(error))
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        if isinstance(error, BrokenPipeError) or error.errno in NO_ROOM:
            raise  # Every command ends alike for these.
        _say(f"Cannot use {error.filename or 'a file'}: {error.strerror or error}.")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def _parser(name: str) -> ArgumentParser:
    epilog = "It uses the local data folder, or the server at GOLDRUN_URL with GOLDRUN_TOKEN."
    parser = ArgumentParser(f"goldrun {name}", description=SUMMARIES[name], epilog=epilog, allow_abbrev=False)

    def flag(name: str, **options: Any) -> None:
        parser.add_argument(
            *dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"]), dest=name, **options
        )

    if name == "test":
        flag("repo_name", nargs="*", default=[], help="left out: every repository")
    else:
        flag("repo_name", default="")
    flag("task_num", type=int, help="left out: every task with a patch" if name == "test" else None)
    flag("task", default="", metavar="KEY", help="in place of --repo_name and --task_num")
    flag("task_type", default="", help=f"the task's only one, else {DEFAULT_TASK_TYPE}")
    flag("tool_name", default="", help="also opens that IDE" if name == "prepare" else None)
    flag("benchmark", metavar="SLUG")
    flag("json", action="store_true", help="print one JSON object a line")
    flag("task_source", help=SUPPRESS)  # Tasks always come from the benchmark.
    if name != "test":
        flag("dir", type=Path, help="the workspace; by default, one for each repository in GOLDRUN_HOME")
    if name == "prepare":
        flag("print_prompt", action="store_true")
        flag("install", action="store_true", help="run the recipe's install commands here, with no sandbox")
        flag("skip_removals", action="store_true", help=SUPPRESS)
    if name == "test":
        flag("retest", action="store_true", help="run a patch that was graded before again")
        flag("test_all_patches", action="store_true", help="every date's patch, not only the newest")
        flag("open_gold", action="store_true", help="on a server, fetch the log, which marks your later work")
        flag("skip_gpu_tests", action="store_true", help=SUPPRESS)  # The recipe decides what runs.
    return parser


def _checked_tool(name: str, needed: bool) -> str:
    name = name.strip()
    if needed and not name:
        raise InputError("Say which tool did the work, with --tool_name.")
    if len(name) > 200 or not name.isprintable():
        raise InputError(f"A tool's name is at most 200 printable characters, unlike {name[:60]!r}.")
    return name


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _locate(options: Namespace) -> tuple[Site, TaskRef, Folder]:
    site = open_site(options.benchmark)
    task = find_task(site.tasks(), options.repo_name, options.task_num, options.task, options.task_type)
    path = options.dir or home() / "workspaces" / site.benchmark / folder_name(task.repo)
    return site, task, Folder(Path(os.path.abspath(path.expanduser())))


def prepare(options: Namespace) -> None:
    if options.skip_removals:
        raise InputError(
            "--skip_removals has no place here: a task has one start tree, which is also graded."
        )
    site, task, folder = _locate(options)
    start = site.start(task, options.tool_name)
    folder.check_replaceable()
    if options.tool_name:
        site.take(task, options.tool_name)
    aside = home() / "set-aside" / f"{folder.path.name}-{datetime.datetime.now():%Y%m%d-%H%M%S-%f}"
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Path(scratch, "start.bundle")
        with bundle.open("wb") as out:
            site.write_bundle(task, options.tool_name, out)
        folder.replace_with(bundle, aside)
    if aside.exists():
        _say(f"The last task's other files are now in {aside}.")

    row = {"path": str(folder.path), "task": task.key, "task_type": task.task_type}
    prompt = prompt_layout(start, folder.path) if options.print_prompt else ""
    if options.json:
        print(json.dumps(row | ({"prompt": prompt} if prompt else {})), flush=True)
        if prompt:
            _say(prompt)
    else:
        print(*filter(None, [prompt, folder.path]), sep="\n", flush=True)
    _install(start["install"], folder.path, run=options.install)
    if options.tool_name:
        files = filter(None, [start["file"], *(gap["path"] for gap in start["gaps"])])
        _open_ide(options.tool_name, folder.path, list(dict.fromkeys(files)))


def prompt_layout(start: Row, folder: Path) -> str:
    """The prompt as LiveSWEBench prints it."""
    lines = [RULE, "TASK PROMPT:", *([] if start["gaps"] else [start["prompt"]])]
    if start["file"]:
        lines += [RULE, "EDIT FILE:", str(folder / start["file"])]
    for gap in start["gaps"]:
        marked = [(" ", gap["before"]), ("+", gap["added"]), (" ", gap["after"])]
        lines += [RULE, "FILE:", str(folder / gap["path"]), f"ORIGINAL ADDITION (Near line {gap['line']}):"]
        lines += [*(mark + line for mark, rows in marked for line in rows), "PROMPT:", *gap["snippets"]]
    return "\n".join([*lines, RULE])


def _install(commands: list[str], folder: Path, run: bool) -> None:
    script = " && ".join(commands)
    if script and not run:
        _say(f"So that the assistant can run tests, install with: {script}")
    elif script and subprocess.run(script, shell=True, cwd=folder, stdout=sys.stderr).returncode:
        raise RecipeError(f"The workspace is ready, but installing failed: {script}")


def _open_ide(tool: str, folder: Path, files: list[str]) -> None:
    ide = ide_for(tool)
    program = next(filter(None, map(shutil.which, ide.programs)), None) if ide else None
    if program is None:
        why = f"`{ide.programs[-1]}` is not on PATH" if ide else f"{tool} is not an IDE that Goldrun knows"
        _say(f"Open {folder} in a new window yourself: {why}.")
        return
    # On Windows the program is a batch file, whose arguments pass through cmd.exe.
    paths = [str(folder / file) for file in files if os.name != "nt" or not set(file) & set('&|<>^%!"')]
    quiet: dict[str, Any] = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    subprocess.Popen([program, "--new-window", str(folder), *paths], start_new_session=True, **quiet)


def generate_patch(options: Namespace) -> None:
    site, task, folder = _locate(options)
    start, commit = site.start(task, options.tool_name), folder.start_commit()
    if not commit:
        raise InputError(f"There is no workspace at {folder.path}. Run `goldrun prepare`, or give its --dir.")
    if commit != start["commit"]:
        raise InputError(
            f"{folder.path} was not made for the {task.task_type} task {task.key} as it now stands. "
            "Check --task_num and --task_type."
        )
    patch, path = (
        folder.patch(start["ide_files"]),
        results.patch_path(site.benchmark, task, options.tool_name),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.read_bytes() != patch:
        kept = path.rename(path.with_name(f"{path.name}.{datetime.datetime.now():%H%M%S-%f}.old"))
        _say(f"Today's earlier patch is now {kept.name}.")
    path.write_bytes(patch)
    folder.note_saved()
    if not patch:
        _say("The workspace has no changes, so the patch is empty.")
    print(
        json.dumps({"path": str(path), "task": task.key, "task_type": task.task_type})
        if options.json
        else path
    )


def grade(options: Namespace) -> None:
    site = open_site(options.benchmark)
    tasks, repos = site.tasks(), options.repo_name
    if options.task or options.task_num is not None:
        repo = repos[0] if len(repos) == 1 else ""
        tasks = [find_task(tasks, repo, options.task_num, options.task, options.task_type)]
    else:
        tasks = [task for task in tasks if task.task_type == (options.task_type or DEFAULT_TASK_TYPE)]
        tasks = [task for task in tasks if not repos or any(is_of_repo(task, repo) for repo in repos)]
    answers = [
        answer
        for task in tasks
        for answer in results.saved_answers(
            site.benchmark, task, options.tool_name, every_date=options.test_all_patches
        )
    ]
    if not answers:
        raise InputError("There is no such patch to test. Write one with `goldrun generate-patch`.")
    failed = False
    for answer, row in zip(answers, site.grade(answers, again=options.retest), strict=True):
        log, path = site.log(answer.task, row, open_gold=options.open_gold), results.log_path(answer)
        verdict = row["verdict"] or "no verdict"
        summary = f"{row['task']} ({row['task_type']}), {row['tool']}: {verdict}. {row['reason']}"
        if log is None:
            _say("The log shows the hidden tests. --open_gold fetches it, and marks your later work.")
        else:
            path.write_bytes(log + f"{summary}\n".encode(errors="replace"))
        row["log"] = None if log is None else str(path)
        notes = [*row["repairs"], *(f"Ignored {name}." for name in row["ignored_paths"])]
        notes += [] if row["counted"] else ["This attempt is not counted."]
        notes += ["It ran in the local sandbox, which isolates nothing."] * (row.get("sandbox") == "local")
        text = "\n".join([summary, *notes, *([] if log is None else [f"Log: {path}"])])
        print(json.dumps(row, default=str) if options.json else text, flush=True)
        failed |= row["verdict"] == "error"
    if failed:
        raise PlatformError("A run ended in an error of ours. Run this again to retry.")
