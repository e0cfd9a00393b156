"""The figures that runs keep in `Run.metrics`. A task type declares its own in its folder."""

from typing import TypedDict


class TestCounts(TypedDict):
    """Of a patch that was judged by required tests."""

    required: int
    targets: int  # Required tests that did not pass before the fix.
    missed_targets: int
    broken: int  # Required tests that passed before, and no longer do.


class WiderCounts(TypedDict):
    """Of a patch that passed the required tests, and then ran the repository's other tests."""

    other_files: int  # The test files that were run.
    all_other_files: int
    other_tests: int  # Their tests that pass both with gold and with the patch.
    other_broken: int


class FootprintMetrics(TypedDict):
    """Under the key `footprint`, of a resolved patch on a repository. Its tests are left out."""

    files: int
    lines: int  # Added and removed.
    gold_files: int
    gold_lines: int
    outside_gold: int  # Files that gold does not change.
    adds_tests: bool


class ProgressMetrics(TypedDict):
    """Of an import or a mining run, until it ends."""

    at: str
    done: int | None


class TrialMetrics(TypedDict):
    works: bool
    warnings: list[str]


class RecipeFault(TypedDict):
    """Of a run whose snapshot could not be made."""

    quarantine_cause: str


class PreviewRow(TypedDict):
    task: str
    task_type: str
    detail: str
    note: str


class ImportMetrics(TypedDict, total=False):
    answers: bool  # The files hold predictions, not tasks or scores.
    scores: int  # How many reported scores were stored.

    # Only a preview that succeeded has these.
    rows: list[PreviewRow]
    total: int
    repositories: dict[str, str]  # Addresses by name.
    drafted: str  # A benchmark.toml drafted from the files.
    notes: list[str]  # What the readers remarked on the rows, and what a person may not expect.
    skipped: list[str]
    skipped_count: int
