from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from evaluations.errors import InputError
from evaluations.formats.notes import Notes
from evaluations.formats.reading import read_tasks
from evaluations.models import Benchmark
from evaluations.models.changes import ScoreImport
from evaluations.recipes.drafting import draft_config
from evaluations.records import ReadOptions, ScoreRecord, TaskRecord
from evaluations.services.boards.score_previews import preview_scores
from evaluations.services.tasks.config_file import stored_digest
from evaluations.services.tasks.importing import import_records
from evaluations.wording import count
from webapp.commandline.base import GoldrunCommand, add_flag, benchmark_slug, read_config
from webapp.commandline.first_use import administrator


class Command(GoldrunCommand):
    help = "Store the tasks or reported scores of a file, folder, URL or hub dataset. Repeating it is safe."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", help="the format is recognised")
        add_flag(parser, "benchmark", metavar="SLUG", help="created if it is new")
        add_flag(
            parser, "config", type=Path, metavar="FILE", help="a benchmark.toml, or a LiveSWEBench checkout"
        )
        add_flag(parser, "task_type", default="", help="for a score file whose name does not say")
        add_flag(parser, "subset", default="", help="for function tasks, in place of the file's name")
        add_flag(
            parser, "problems", type=Path, metavar="FOLDER", help="the checkout that iterative rows refer to"
        )
        add_flag(parser, "language", action="append", default=[], help="for iterative tasks; may be repeated")

    def run(self, path: str, benchmark: str | None, config: Path | None, **options: Any) -> None:
        slug = benchmark_slug(benchmark)
        seen = stored_digest(slug)
        languages = tuple(name.strip() for each in options["language"] for name in each.split(","))
        read_options = ReadOptions(
            task_type=options["task_type"],
            subset=options["subset"],
            problems=options["problems"],
            languages=languages,
        )
        config_options = read_config(config)
        unconfigured = config is None and not Benchmark.objects.filter(slug=slug).exclude(config="").exists()
        if unconfigured and Path(path).is_dir() and (draft := draft_config(Path(path))):
            config_options = {"config_text": draft}
            self.progress("Drafted recipes from the LiveSWEBench checkout. Review them on the Recipes page.")
        notes = Notes()
        records = notes.reading(read_tasks(path, read_options))
        if (first := next(records, None)) is None:
            raise InputError(f"{path} holds no task.")
        scores: list[ScoreRecord] = []
        tasks = import_records(
            slug,
            self._warning(slug, chain([first], records), scores),
            seen=seen,
            user=administrator(),
            **config_options,
        )
        for task in tasks:
            version = task.version.number if task.version else None
            self.row({"task": task.key, "task_type": task.task_type, "version": version, "state": task.state})
        if scores and (latest := ScoreImport.objects.filter(benchmark__slug=slug).first()):
            self.progress(
                f"Stored {count(latest.scores, 'reported score')} on {count(len(tasks), 'task')} of {slug}. "
                f"To take that back: goldrun undo-import {latest.pk} --benchmark {slug}"
            )
        else:
            self.progress(f"Imported {count(len(tasks), 'task')} into {slug}.")
        for sentence in notes.sentences():
            self.progress(sentence)

    def _warning(
        self, slug: str, records: Iterable[TaskRecord | ScoreRecord], scores: list[ScoreRecord]
    ) -> Iterator[TaskRecord | ScoreRecord]:
        """Passes the records on, collects the scores among them, and says what is unexpected about those."""
        for record in records:
            if isinstance(record, ScoreRecord):
                scores.append(record)
            yield record
        if scores and (benchmark := Benchmark.at_slug(slug)):
            for warning in preview_scores(benchmark, scores).warnings:
                self.progress(warning)
