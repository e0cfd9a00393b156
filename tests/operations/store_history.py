"""Stores a data folder with some history, its backup, and what this release shows of it.

Run it once for each release, with Docker and that release's code: python -m tests.operations.store_history
With the argument `show`, it prints what the code at hand shows of the data folder in GOLDRUN_HOME.
It uses the first release's names, which every later release keeps.
"""

import gzip
import html
import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import tempfile
import tomllib
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import django

from tests.operations.store_release import unpack_release
from tests.support.shop import ROOT, command_line, work_off

RELEASES = Path(__file__).with_name("releases")
RELEASE = "first"


def in_own_process(goldrun, step):
    done = subprocess.run([sys.executable, "-P", __file__, step], env=goldrun.env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def make_history():
    from django.contrib.auth.models import User
    from evaluations.formats.records import File, Prediction, ReadOptions, ScoreRecord

    from evaluations.formats.reading import read_tasks
    from evaluations.models import Membership, Role, Submission
    from evaluations.sample.loading import SAMPLE_CONFIG, sample_predictions, sample_tasks
    from evaluations.services import batches, importing, leaderboards, releases, reviewing
    from tests.support.harbor import TOTAL, write_task

    admin, evaluator = User.objects.get(username="admin"), User.objects.create_user("evaluator")
    records = []
    for record in sample_tasks():
        if record.task_type == "iterative" or sum(r.task_type == record.task_type for r in records) < 2:
            records.append(record)
    kept = {record.key for record in records}
    answers = [answer for answer in sample_predictions() if answer.task in kept]
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_task(Path(scratch) / "total", TOTAL, os.environ["GOLDRUN_DEFAULT_IMAGE"])
        records += read_tasks(folder, ReadOptions())
        tasks = importing.import_records("history", records, config_text=SAMPLE_CONFIG, user=admin)
    for tool, total in {"sample-careful": b"42\n", "sample-quick": b"41\n"}.items():
        answers.append(Prediction("upload", tasks[-1].key, tool, files={"total.txt": File(total)}))
    benchmark = tasks[0].benchmark
    Membership.objects.create(benchmark=benchmark, user=evaluator, role=Role.EVALUATOR)

    def grade(answers, user):
        submissions = batches.submit_batch(benchmark, answers, user=user)
        work_off()
        return [Submission.objects.get(pk=each.pk) for each in submissions]

    def careful(task_type):
        return Submission.objects.filter(tool__name="sample-careful", task__task_type=task_type).earliest(
            "pk"
        )

    grade(answers, admin)
    sheets = [leaderboards.sheet_of(benchmark, name) for name in leaderboards.scored_types(benchmark)]
    releases.create_release(benchmark, RELEASE, sheets, user=admin)

    reviewing.override(careful("edit"), admin, "unresolved", "It fits the tests and not the prompt.")
    reviewing.withdraw(careful("autocomplete"), admin, "It was another tool's patch.")
    reviewing.flag(careful("function"), admin, "Look at the edge cases.")
    reviewing.rerun(careful("agent"), admin)

    # An evaluator takes back an attempt after its verdict, and hands in another.
    key = careful("agent").task.key
    own = [answer for answer in answers if (answer.task, answer.task_type) == (key, "agent")]
    [first] = grade([replace(own[-1], tool="sample-late")], evaluator)
    reviewing.withdraw(first, evaluator, "The wrong file.")
    grade([replace(own[0], tool="sample-late")], evaluator)

    scores = [("sample-reported", key, 1), ("sample-quick", key, 0.5), ("sample-reported", "elsewhere-7", 0)]
    reported = [ScoreRecord("agent.csv", task, "agent", tool, score) for tool, task, score in scores]
    importing.import_records("history", reported, user=admin)


def shown():
    """Every board, verdict, log and diff, as an administrator gets them from the site."""
    from django.contrib.auth.models import User
    from django.test import Client

    from evaluations.models import Run, Submission, Task

    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.get(username="admin"))

    def get(url):
        response = client.get(url)
        assert response.status_code == 200, (url, response.status_code)
        return response.getvalue().decode()

    def diffs(url):
        links = re.findall(r'href="(/tasks/\d+/diffs/[^"?]+)"', get(url))
        return [get(html.unescape(link)) for link in links]

    boards = [
        f"/b/history/leaderboards/{name}/?format=json{query}"
        for name in sorted(set(Task.objects.values_list("task_type", flat=True)))
        for query in ("", f"&release={RELEASE}", "&source=reported")
    ]
    submissions = Submission.objects.order_by("pk")
    return {
        "boards": {url: json.loads(get(url)) for url in boards},
        "verdicts": {each.pk: [each.verdict, each.counted, each.needs_review] for each in submissions},
        "logs": {run.pk: get(f"/runs/{run.pk}/log/") for run in Run.objects.order_by("pk")},
        "patches": {each.pk: get(f"/submissions/{each.pk}/patch/") for each in submissions},
        "diffs": {each.pk: diffs(f"/submissions/{each.pk}/?tab=diff&beside=gold") for each in submissions},
    }


def store_history(scratch):
    target = RELEASES / tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    target.mkdir(exist_ok=True)
    goldrun = command_line(scratch / "first", GOLDRUN_SANDBOX="docker")
    goldrun("validate", code=2)  # It migrates.
    in_own_process(goldrun, "make")
    with closing(sqlite3.connect(scratch / "first" / "goldrun.sqlite3")) as database:
        script = "\n".join(database.iterdump())
    script = script.replace(str(scratch), "/srv").replace(f"'{socket.gethostname()}-", "'host-")
    (target / "database.sql.gz").write_bytes(gzip.compress(script.encode(), mtime=0))

    goldrun = command_line(unpack_release(target / "database.sql.gz", scratch / "second"))
    goldrun("backup", target / "backup.zip", "--replace")
    (target / "shown.json.gz").write_bytes(gzip.compress(in_own_process(goldrun, "show"), mtime=0))


if __name__ == "__main__":
    if not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            store_history(Path(scratch))
        sys.exit()
    os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
    django.setup()
    print(json.dumps({"make": make_history, "show": shown}[sys.argv[1]]()))
