"""A small iterative problem of our own, with its two checkpoints solved in each of the five languages."""

CONFIG = """\
# A canary comment.
name: adder
category: arithmetic
difficulty: Easy
entry_file: adder
timeout: 120
tags: [cli, numbers]
static_assets:
  numbers: {path: lists}
markers:
  stretch: {group: Functionality}
checkpoints:
  checkpoint_2: {order: 2}
  checkpoint_1: {order: 1}
"""
CONFTEST = """\
import shlex
import subprocess

import pytest


def pytest_addoption(parser):
    parser.addoption("--entrypoint", required=True)
    parser.addoption("--checkpoint", required=True)


@pytest.fixture
def run(request, tmp_path):
    start = shlex.split(request.config.getoption("--entrypoint"))
    # From another folder, as most real tests do.
    return lambda *words: subprocess.run([*start, *words], cwd=tmp_path, capture_output=True, text=True)
"""
TESTS_1 = """\
from pathlib import Path

import pytest


def test_sum(run):
    numbers = (Path(__file__).parent / "assets/numbers/small.txt").read_text().split()
    assert run("sum", *numbers).stdout == "6\\n"


@pytest.mark.error
def test_unknown_command(run):
    assert run("juggle").returncode == 2
"""
TESTS_2 = """\
import pytest


def test_count(run):
    assert run("count", "7", "7").stdout == "2\\n"


@pytest.mark.stretch
def test_count_of_nothing(run):
    assert run("count").stdout == "0\\n"


@pytest.mark.skip("by design")
def test_for_later(run):
    assert run("mean", "1").stdout == "1\\n"
"""

# COUNT stands for the word that the second checkpoint adds.
PROGRAMS = {
    "python": """\
import sys
command, *numbers = sys.argv[1:]
if command not in ("sum", "COUNT"):
    sys.exit(2)
print(sum(map(int, numbers)) if command == "sum" else len(numbers))
""",
    "js": """\
const [command, ...numbers] = process.argv.slice(2);
if (command !== "sum" && command !== "COUNT") process.exit(2);
console.log(String(command === "sum" ? numbers.reduce((sum, n) => sum + Number(n), 0) : numbers.length));
""",
    "cpp": """\
#include <cstdio>
#include <cstdlib>
#include <cstring>
int main(int count, char** words) {
    bool sum = !std::strcmp(words[1], "sum");
    if (!sum && std::strcmp(words[1], "COUNT")) return 2;
    int total = 0;
    for (int at = 2; at < count; at++) total += sum ? std::atoi(words[at]) : 1;
    std::printf("%d\\n", total);
}
""",
    "rust": """\
fn main() {
    let words: Vec<String> = std::env::args().collect();
    match words[1].as_str() {
        "sum" => println!("{}", words[2..].iter().map(|n| n.parse::<i64>().unwrap()).sum::<i64>()),
        "COUNT" => println!("{}", words.len() - 2),
        _ => std::process::exit(2),
    }
}
""",
    "java": """\
public class adder {
    public static void main(String[] words) {
        boolean sum = words[0].equals("sum");
        if (!sum && !words[0].equals("COUNT")) System.exit(2);
        int total = 0;
        for (int at = 1; at < words.length; at++) total += sum ? Integer.parseInt(words[at]) : 1;
        System.out.println(total);
    }
}
""",
}


def program(checkpoint, language="python"):
    return PROGRAMS[language].replace("COUNT", "count" if checkpoint == 2 else "later")


def write_files(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def write_problem(checkout, name="adder", **changes):
    """The problem's folder, with a Python reference solution."""
    files = {
        "config.yaml": CONFIG,
        "checkpoint_1.md": "<!-- a canary GUID -->\n# Sum\n\nRun `%%%ENTRYPOINT:entry_command%%% sum 1 2`.\n",
        "checkpoint_2.md": "# Count\n\nTeach `%%%ENTRYPOINT:entry_file%%%` to count its numbers.\n",
        "lists/small.txt": "1 2 3\n",
        "tests/conftest.py": CONFTEST,
        "tests/test_checkpoint_1.py": TESTS_1,
        "tests/test_checkpoint_2.py": TESTS_2,
        "solutions/checkpoint_1/adder.py": program(1),
        "solutions/checkpoint_2/adder.py": program(2),
    }
    return write_files(checkout / name, files | changes)


def load_sample_chain(slug="chain", user=None):
    """The sample benchmark's chain, which needs nothing installed."""
    from evaluations.sample import iterative
    from evaluations.services.tasks.importing import import_records

    return import_records(slug, iterative.tasks(), user=user)


def grade_all(benchmark, predictions, user=None):
    from evaluations.models import Submission
    from evaluations.services.grading.batches import submit_batch
    from tests.support.shop import work_off

    submissions = submit_batch(benchmark, predictions, user=user)
    work_off()
    return [Submission.objects.get(pk=submission.pk) for submission in submissions]
