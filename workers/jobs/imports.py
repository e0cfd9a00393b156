"""The job that previews or carries out an import from the browser."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, Unpack

from evaluations.errors import InputError
from evaluations.formats.files import downloads
from evaluations.formats.notes import Notes
from evaluations.formats.reading import drafted_config, holds_predictions, read_predictions, read_tasks
from evaluations.metrics import ImportMetrics, PreviewRow
from evaluations.models import Task
from evaluations.payloads import ImportPayload
from evaluations.records import Prediction, ReadOptions, ScoreRecord, TaskRecord
from evaluations.services.boards import score_previews
from evaluations.services.evaluating import workspaces
from evaluations.services.grading import batches, forecasts, submitting, validating
from evaluations.services.grading.forecasts import Fate
from evaluations.services.people.tools import find_tool
from evaluations.services.tasks import browser_imports, config_file, importing, recipes
from evaluations.wording import count
from workers.claims import Claim
from workers.jobs.progress import Say, narrated

PREVIEW_ROWS = 50
FATES = {Fate.COUNTS: "", Fate.NOT_COUNTED: "Will not count", Fate.ALREADY_THERE: "Already there"}

Item = TypeVar("Item", bound=TaskRecord | ScoreRecord | Prediction)
Row = PreviewRow


class _Result(NamedTuple):
    reason: str
    metrics: ImportMetrics


def import_upload(claim: Claim) -> None:
    payload = ImportPayload.from_json(claim.run.payload)
    with ExitStack() as stack:
        files = stack.enter_context(browser_imports.files_of(claim.run)) if payload.asset else []
        say = stack.enter_context(narrated(claim, "Import" if payload.previewed_by else "Read"))
        result = _Upload(claim, files, say).carry_out()
    claim.finish(reason=result.reason, metrics=result.metrics)
    if payload.previewed_by:
        browser_imports.forget_files(claim.run)


class _Upload:
    def __init__(self, claim: Claim, files: list[Path], say: Say) -> None:
        self.files, self.say = files, say
        if claim.run.user is None:
            raise InputError("The account that started this import has been deleted.")
        self.benchmark, self.user = claim.run.benchmark, claim.run.user
        self.payload = ImportPayload.from_json(claim.run.payload)
        self.options = ReadOptions(
            tool_name=self.payload.tool_name,
            task_type=self.payload.task_type,
            subset=self.payload.subset,
            languages=tuple(self.payload.languages.replace(",", " ").split()),
        )
        self.skipped: list[str] = []

    def carry_out(self) -> _Result:
        answers = [holds_predictions(path, self.options) for path in self.files]
        if any(answers) and not all(answers):
            raise InputError(
                "Some of these files hold predictions and others do not. Import the tasks first."
            )
        if any(answers):
            entries = batches.plan_batch(
                self.benchmark, self._counted(self._predictions()), self.skipped.append
            )
            if not entries:
                raise InputError(
                    f"None of these predictions is for a task of this benchmark. {self.skipped[0]}"
                )
            return self._submit(entries) if self.payload.previewed_by else self._preview_entries(entries)
        locations: list[Any] = self.files or [downloads.HUB_PREFIX + self.payload.dataset]
        records = self._counted(chain.from_iterable(read_tasks(each, self.options) for each in locations))
        return self._import(records) if self.payload.previewed_by else self._preview_records(records)

    def _predictions(self) -> Iterator[Prediction]:
        said = self.options
        for path in self.files:
            for each in read_predictions(path, said):
                yield replace(
                    each, tool=said.tool_name or each.tool, task_type=each.task_type or said.task_type
                )

    def _counted(self, items: Iterable[Item]) -> Iterator[Item]:
        """Shows how far the consumer has come, and stops if the run is cancelled."""
        for done, item in enumerate(items):
            self.say(item.origin, done)
            yield item

    def _config_text(self) -> str:
        """Raises `Overtaken` if the form's text would undo what someone else has saved since."""
        if self.payload.config is not None:
            seen = self.payload.seen or config_file.text_digest(self.benchmark.config)
            edit = config_file.Edit(seen, self.payload.config)
            return edit.applied_to(config_file.ConfigFile.of(self.benchmark)).text
        if self.benchmark.config.strip():
            return self.benchmark.config
        return next(filter(None, map(drafted_config, self.files)), "")

    def _preview_records(self, records: Iterator[TaskRecord | ScoreRecord]) -> _Result:
        config_text = self._config_text()
        config = recipes.check_from_browser(self.benchmark, config_text, self.user)
        known = set(self.benchmark.tasks.exclude(version=None).values_list("key", "task_type"))
        kinds: Counter[str] = Counter()
        rows: list[Row] = []
        repositories: dict[str, str] = {}
        scores, coming = [], set()
        notes = Notes()
        for record in notes.reading(records):
            if isinstance(record, ScoreRecord):
                kinds["reported score"] += 1
                scores.append(record)
                continue
            kinds[f"{record.task_type} task"] += 1
            coming.add((record.key, record.task_type))
            if record.commit and record.repo not in repositories:
                repositories[record.repo] = config.url(record.repo)
            if len(rows) < PREVIEW_ROWS:
                note = "Updated if it differs" if (record.key, record.task_type) in known else "New"
                detail = record.prompt.strip().partition("\n")[0][:120]
                rows.append(Row(task=record.key, task_type=record.task_type, detail=detail, note=note))
        found = score_previews.preview_scores(self.benchmark, scores, coming)
        for score, remarks in found.rows[: PREVIEW_ROWS - len(rows)]:
            note = ". ".join([f"{score.score:.0%} reported", *remarks])
            rows.append(Row(task=score.task, task_type=score.task_type, detail=score.tool, note=note))
        drafted = config_text if self.payload.config is None and config_text != self.benchmark.config else ""
        said = notes.sentences() + found.warnings
        return self._preview(kinds, rows, repositories=repositories, drafted=drafted, notes=said)

    def _preview_entries(self, entries: list[batches.Entry]) -> _Result:
        fates = forecasts.fates_of(entries, lambda entry: self.say(entry.prediction.origin))
        new = [name for name in dict.fromkeys(e.prediction.tool for e in entries) if not find_tool(name)]
        holds = workspaces.held().filter(task__benchmark=self.benchmark).exclude(user=self.user)
        held = set(holds.values_list("task", "tool__name"))
        taken = [
            fate == Fate.COUNTS and (e.task.pk, e.prediction.tool) in held
            for e, fate in zip(entries, fates, strict=True)
        ]
        rows = []
        for e, fate, is_held in islice(zip(entries, fates, taken, strict=True), PREVIEW_ROWS):
            remarks = [FATES[fate], "New tool" * (e.prediction.tool in new), "Held by an evaluator" * is_held]
            note = ". ".join(filter(None, [*remarks, _fit(e)]))
            rows.append(Row(task=e.task.key, task_type=e.task.task_type, detail=e.prediction.tool, note=note))
        numbers = {
            "Already there, and not added again": fates.count(Fate.ALREADY_THERE),
            "Will be graded but will not count, as a later attempt or on a retired task": fates.count(
                Fate.NOT_COUNTED
            ),
            "Will count in place of what an evaluator is working on now": sum(taken),
        }
        warnings = score_previews.new_tools_warning(new)
        warnings += [f"{what}: {count(number, 'prediction')}." for what, number in numbers.items() if number]
        kinds = Counter(f"{entry.task.task_type} prediction" for entry in entries)
        return self._preview(
            kinds,
            rows,
            skipped=self.skipped[:5],
            skipped_count=len(self.skipped),
            answers=True,
            notes=warnings,
        )

    def _preview(self, kinds: Counter[str], shown: list[Row], **more: Unpack[ImportMetrics]) -> _Result:
        found = ", ".join(count(number, kind) for kind, number in kinds.items())
        return _Result(f"Found {found}.", ImportMetrics(rows=shown, total=kinds.total()) | more)

    def _import(self, records: Iterator[TaskRecord | ScoreRecord]) -> _Result:
        config_text = self._config_text()
        recipes.check_from_browser(self.benchmark, config_text, self.user)
        before = dict(self.benchmark.tasks.values_list("pk", "version"))
        scores = 0

        def counting_scores() -> Iterator[TaskRecord | ScoreRecord]:
            nonlocal scores
            for record in records:
                scores += isinstance(record, ScoreRecord)
                yield record

        imported = importing.import_records(
            self.benchmark.slug,
            counting_scores(),
            config_text=config_text,
            seen=config_file.text_digest(self.benchmark.config),
            user=self.user,
        )
        stored = self.benchmark.score_imports.values_list("scores", flat=True).first() if scores else 0
        said = [f"Stored {count(stored, 'reported score')}."] if stored else []
        if scores < self.payload.total:
            tasks = [task for task in dict.fromkeys(imported) if task.version_id]
            new = sum(before.get(task.pk) is None for task in tasks)
            same = sum(before.get(task.pk) == task.version_id for task in tasks)
            changed = len(tasks) - new - same
            said.append(
                f"Imported {count(len(tasks), 'task')}: {new:,} new, {changed:,} changed, {same:,} as before."
            )
            pending = [task for task in tasks if task.state == Task.State.PENDING]
            if self.payload.validate and pending:
                for turn, task in enumerate(pending, start=1):
                    validating.request_validation(task, turn=turn)
                said.append("Their validation is queued.")
        return _Result(" ".join(said), ImportMetrics(scores=scores))

    def _submit(self, entries: list[batches.Entry]) -> _Result:
        newest = forecasts.newest_submission_id()
        submissions = batches.submit_planned(entries, user=self.user)
        skipped = (
            f" Left out {count(len(self.skipped), 'prediction')} for unknown tasks." if self.skipped else ""
        )
        return _Result(forecasts.describe_stored(submissions, newest) + skipped, ImportMetrics(answers=True))


def _fit(entry: batches.Entry) -> str:
    if entry.task.chain:  # Its start tree depends on the answer before it.
        return ""
    judgement = submitting.try_answer(entry.task, entry.prediction, None).judgement
    return f"{judgement.verdict.label}: {judgement.reason}" if judgement else "Applies"
