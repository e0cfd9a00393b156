"""The `goldrun` command."""

import atexit
import gc
import io
import os
import signal
import sys
from difflib import get_close_matches
from typing import NoReturn

from evaluations.configuration import configured
from evaluations.errors import InputError
from evaluations.full_disk import REMEDY, full_disk_sentence

# These also run on Windows and against a server, so they start without Django.
EVALUATOR_COMMANDS = ("prepare", "generate-patch", "test")

# Django's commands that store nothing, and help to look into a database from a later release.
INSPECTING_COMMANDS = ("check", "dbshell", "makemigrations", "showmigrations")

EXIT_CLOSED_PIPE = 141  # As when the signal SIGPIPE ends a program.

USAGE = """\
usage: goldrun COMMAND [--json] [--help]

Run the site
  serve            the site, a worker and the sample benchmark
  worker           a worker alone

Make a benchmark
  practice         write a small repository and some answers, to try Goldrun on
  import           store tasks from a file, folder, URL or hub dataset
  mine             find tasks in a repository's history
  validate         check each task's baseline and gold runs
  logs             print a run's log
  audit            list what makes tasks unfair, in a benchmark or in a file
  retire           take a task out of every queue and score, or put it back

Evaluate
  prepare          make a task's workspace
  generate-patch   write a workspace's patch
  test             grade that patch
  grade            grade a patch, predictions file, results tree or folder
  run-agent        let a headless assistant work through a benchmark

Read the results
  leaderboard      rank the tools on one task type
  compare          test whether one tool really beats another
  plan             say how many tasks a comparison takes, and what they cost
  report           write which tool to choose as one HTML page
  export           write tasks, predictions or results to files
  parse-log        list the tests in a runner's output

Look after it
  settings         rename, archive or reopen a benchmark
  delete, prune    delete a benchmark; remove what nothing refers to
  tools            list tools, merge two, or delete an unused one
  undo-import      take back an import of reported scores
  release          annotate or withdraw a release
  remove-repository  stop mining one, and remove its candidates
  token            make an API token
  doctor           check git, Docker, the database, the broker and the disk
  backup, restore  copy everything to a file, and back

Django's own commands work too, such as changepassword."""


def main() -> None:
    atexit.register(gc.freeze)  # Collecting garbage on the way out would take a quarter of a short command.
    try:
        try:
            _dispatch()
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        _discard_output()
        sys.exit(EXIT_CLOSED_PIPE)
    except Exception as error:
        if not (sentence := full_disk_sentence(error, configured().home)):
            raise
        _discard_output()
        sys.exit(f"{sentence} {REMEDY}")


def _discard_output() -> None:
    """Python flushes once more as it exits, which would fail in the same way."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _dispatch() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A Windows pipe, or the C locale, lacks most letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    name, *arguments = sys.argv[1:] or ["--help"]
    if name == "help" and arguments:
        name, arguments = arguments[0], ["--help"]
    if name in ("-h", "--help", "help"):
        print(USAGE)
        return
    if name == "--version":
        from importlib.metadata import version

        print(version("goldrun"))
        return
    try:
        configured()
    except InputError as error:
        _refuse(str(error))
    if name.replace("_", "-") in EVALUATOR_COMMANDS:
        from webapp.commandline.evaluator import commands

        return commands.main(name.replace("_", "-"), arguments)
    # Ending by an exception hands back the runs that this process holds, and closes their sandboxes.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        _run_django_command(name, arguments)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _run_django_command(name: str, arguments: list[str]) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    import django
    from django.core.management import execute_from_command_line, get_commands

    from evaluations.services.storage.schema import refuse_newer_database
    from workers.sandboxes import sandbox_setting

    try:
        django.setup()
        sandbox_setting()
    except InputError as error:
        _refuse(str(error))
    except OSError as error:
        if full_disk_sentence(error, configured().home):
            raise
        _refuse(f"Cannot use {error.filename}: {error.strerror}. Check GOLDRUN_HOME.")
    gc.freeze()  # What is loaded by now stays, so no collection needs to look through it.
    known = {command.replace("_", "-"): command for command in get_commands()}
    if not (command := known.get(name.replace("_", "-"))):
        close = get_close_matches(name, known, 1)
        _refuse(f"There is no command {name!r}. " + (f"Did you mean {close[0]}?" if close else "See --help."))
    # Goldrun's own commands do this as they prepare the database.
    if get_commands()[command] != "webapp" and command not in INSPECTING_COMMANDS:
        try:
            refuse_newer_database()
        except InputError as error:
            _refuse(str(error))
    execute_from_command_line(["goldrun", command, *arguments])


def _refuse(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)
