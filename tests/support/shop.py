"""A tiny real repository with one issue, as an agent, an edit and an autocomplete task."""

import difflib
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from evaluations.records import Prediction, Snippets, TaskRecord

ROOT = Path(__file__).resolve().parents[2]

BASE = {
    "shop/__init__.py": "",
    "shop/prices.py": "def total(prices, percent=0):\n    amount = sum(prices)\n    return amount\n",
    "shop/labels.py": 'CURRENCY = "EUR"\n\n\ndef label(amount):\n    return f"{amount} {CURRENCY}"\n',
    "tests/__init__.py": "",
    "tests/test_prices.py": (
        "import unittest\n\nfrom shop.prices import total\n\n\nclass Totals(unittest.TestCase):\n"
        "    def test_sum(self):\n        self.assertEqual(total([1, 2]), 3)\n"
    ),
}
FIX = "    amount -= amount * percent / 100\n"
HIDDEN = "\n    def test_discount(self):\n        self.assertEqual(total([50, 50], 10), 90)\n"
CONFIG = '[repos.shop]\nurl = {url}\ninstall = []\ntest = "python3 -m unittest -v {{test_modules}}"\n'


def diff(path, new, old=None):
    """A patch that gives `path` the text `new`. `old` defaults to the base commit's."""
    old = BASE.get(path) if old is None else old
    lines = difflib.unified_diff(
        (old or "").splitlines(True),
        new.splitlines(True),
        "/dev/null" if old is None else f"a/{path}",
        f"b/{path}",
    )
    mode = "new file mode 100644\n" if old is None else ""
    return f"diff --git a/{path} b/{path}\n{mode}{''.join(lines)}".encode()


def prices_with(line):
    """A patch that adds `line` where the fix belongs. It fits the start tree of all three types."""
    return diff("shop/prices.py", BASE["shop/prices.py"].replace("    return", line + "    return"))


RIGHT = prices_with(FIX)
WRONG = prices_with("    amount -= percent * 2\n")
GOLD = diff("shop/labels.py", BASE["shop/labels.py"].replace("{amount}", "{amount:.2f}")) + RIGHT
TEST_PATCH = diff("tests/test_prices.py", BASE["tests/test_prices.py"] + HIDDEN)


def git(folder, *arguments):
    identity = ["-c", "user.name=Tests", "-c", "user.email=tests@example.com"]
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


@dataclass(frozen=True)
class Shop:
    folder: Path
    commit: str

    @property
    def config(self):
        return CONFIG.format(url=json.dumps(str(self.folder)))

    def record(self, task_type="agent", **changes):
        prompts = {
            "agent": "Discounts are ignored\n\n`total` drops its `percent`.",
            "edit": "Apply the discount.",
        }
        record = TaskRecord(
            origin="shop",
            key="shop-1",
            task_type=task_type,
            prompt=prompts.get(task_type, ""),
            repo="shop",
            task_num=1,
            commit=self.commit,
            gold_patch=GOLD,
            test_patch=TEST_PATCH,
            part_patch=b"" if task_type == "agent" else RIGHT,
            snippets=[Snippets(["amount -="], "shop/prices.py")] if task_type == "autocomplete" else [],
        )
        return replace(record, **changes)

    def load(self, *records, slug="shop", config="", user=None):
        """Import the records (all three types by default), `config` added to the repository's table."""
        from evaluations.services.tasks.importing import import_records

        records = records or [self.record(name) for name in ("agent", "edit", "autocomplete")]
        return import_records(slug, records, config_text=self.config + config, user=user)

    def write_dataset(self, folder):
        """The same as files for `goldrun import`: a LiveSWEBench JSONL file and a benchmark.toml."""
        row = {
            "repo_name": "shop",
            "task_num": 1,
            "commit": self.commit,
            "prompt": self.record().prompt,
            "gold_patch": GOLD.decode(),
            "test_patch": TEST_PATCH.decode(),
            "edit_patch": RIGHT.decode(),
            "edit_prompt": self.record("edit").prompt,
            "autocomplete_patch": RIGHT.decode(),
            "autocomplete_prompts": RIGHT.decode().partition(" def total")[0] + "amount -=\n",
        }
        (folder / "tasks.jsonl").write_text(json.dumps(row) + "\n")
        (folder / "benchmark.toml").write_text(self.config)
        return folder / "tasks.jsonl", folder / "benchmark.toml"


def make_shop(folder):
    for path, text in BASE.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start the shop")
    return Shop(folder, git(folder, "rev-parse", "HEAD"))


def write_predictions(path, *rows):
    """SWE-bench predictions from rows of task key, tool and patch."""
    lines = [
        {"instance_id": key, "model_name_or_path": tool, "model_patch": patch and patch.decode()}
        for key, tool, patch in rows
    ]
    path.write_text("\n".join(map(json.dumps, lines)))
    return path


def until(condition, seconds=120):
    """Wait for what a worker in the background brings about."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the wait timed out"
        time.sleep(0.05)
    return value


def work_off():
    """Do every queued run here and now, in this thread, so that it works inside a test's transaction."""
    from evaluations.services.queueing import queue
    from workers import context
    from workers.claims import Claim
    from workers.jobs import registry

    while run := queue.claim_next("tests", "runs"):
        registry.execute(Claim(run))
    context.close_idle_sandboxes(0)


def hand_in(task, patch, tool="Tool A", graded=True, **details):
    """Submit a patch and, unless told otherwise, grade it."""
    from evaluations.models import Submission
    from evaluations.services.grading import submitting
    from evaluations.services.people.tools import tool_named

    task.refresh_from_db()
    prediction = Prediction("test", task.key, patch=patch, sample=details.pop("sample", None))
    submission = submitting.submit(task, tool_named(tool), prediction, **details)
    if graded:
        work_off()
    return Submission.objects.get(pk=submission.pk)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return make_shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def local_sandbox(monkeypatch):
    monkeypatch.setenv("GOLDRUN_SANDBOX", "local")


@pytest.fixture
def shop_tasks(db, shop, local_sandbox):
    """The three tasks by type, not validated yet. Runs use the local sandbox."""
    return {task.task_type: task for task in shop.load()}


@pytest.fixture
def no_broker(settings):
    """A command that is called in this process then does its own runs, where it would wait for a worker."""
    settings.REDIS_URL = ""


@pytest.fixture
def worker(transactional_db):
    """A real worker in background threads, for tests with a live server."""
    from workers.process.worker import working

    with working() as slots:
        yield slots


@dataclass
class CommandLine:
    """Runs `goldrun` as a process, on a data folder of its own with the defaults and the local sandbox."""

    env: dict

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "webapp", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=self.env, **pipes | options)

    def __call__(self, *arguments, code=0, **options):
        """The finished process, with the rows that `--json` printed as `rows`."""
        process = self.start(*arguments, "--json", **options)
        stdout, stderr = process.communicate()
        assert process.returncode == code, stderr
        assert "Traceback" not in stderr, stderr
        done = subprocess.CompletedProcess(arguments, code, stdout, stderr)
        done.rows = [json.loads(line) for line in stdout.splitlines()]
        return done


def command_line(home, **settings):
    ours = ("DATABASE_URL", "REDIS_URL", "DJANGO_SETTINGS_MODULE")
    env = {name: value for name, value in os.environ.items() if name not in ours}
    return CommandLine(
        env | {"GOLDRUN_HOME": str(home), "GOLDRUN_SANDBOX": "local", "PYTHONPATH": str(ROOT)} | settings
    )


@pytest.fixture(scope="session")
def migrated_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("migrated")
    command_line(home)("validate", code=2)
    return home


@pytest.fixture
def goldrun(tmp_path, migrated_home):
    return command_line(shutil.copytree(migrated_home, tmp_path / "home"))
