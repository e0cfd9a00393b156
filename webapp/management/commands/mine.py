import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User

from evaluations.errors import InputError, PlatformError
from evaluations.mining.tracker_exports import read_issues
from evaluations.models import Benchmark
from evaluations.models.mining import Candidate, MinedRepository
from evaluations.recipes.config import Config, parse_config
from evaluations.services.tasks import candidates, config_file, importing, mined_prompts, mining, mining_goals
from evaluations.services.tasks.funnel import Stage
from evaluations.wording import count
from webapp.commandline.base import GoldrunCommand, add_flag, benchmark_slug, read_config
from webapp.commandline.first_use import administrator
from webapp.presenters.durations import duration, roughly
from workers.process.waiting import POLL_SECONDS, OwnRuns, check_sandbox


class Command(GoldrunCommand):
    help = "Find tasks in a repository's history. Running it again adds only newer work."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "repo", help="a git URL, a path, GitHub's owner/name, or a name in benchmark.toml"
        )
        add_flag(parser, "benchmark", metavar="SLUG", help="created if it is new")
        add_flag(parser, "config", type=Path, metavar="FILE", help="a benchmark.toml, kept for later")
        add_flag(parser, "since", default="", help="a date such as 2025-03-31, a tag or a commit")
        add_flag(
            parser, "path", action="append", default=[], help="only changes to code there; may be repeated"
        )
        add_flag(
            parser, "limit", type=int, help=f"the newest so many; {mining.DEFAULT_LIMIT} without --since"
        )
        add_flag(
            parser, "issues", type=Path, metavar="FILE", help="a tracker's CSV or JSON export, kept for later"
        )
        add_flag(parser, "accept", action="store_true", help="make tasks of every candidate")
        add_flag(
            parser,
            "until_ready",
            type=int,
            metavar="N",
            help="go back until N agent tasks are ready with no finding about their prompt; accept those",
        )
        add_flag(
            parser, "every", type=int, metavar="HOURS", help="have a worker mine again so often; 0 stops it"
        )

    def run(
        self, repo: str, benchmark: str | None, config: Path | None, accept: bool, **options: Any
    ) -> None:
        since, limit, every = options["since"].strip(), options["limit"], options["every"]
        if limit is not None and not 0 < limit <= mining.MAX_LIMIT:
            raise InputError(f"--limit must be from 1 to {mining.MAX_LIMIT:,}, not {limit}.")
        if every is not None and not 0 <= every <= mining.MAX_HOURS:
            raise InputError(f"--every must be from 0 to {mining.MAX_HOURS:,} hours, not {every}.")
        if (goal := options["until_ready"]) is not None:
            if not 0 < goal <= mining_goals.MAX_GOAL:
                raise InputError(f"--until-ready must be from 1 to {mining_goals.MAX_GOAL:,}, not {goal}.")
            check_sandbox(Benchmark())
        slug, user, given = benchmark_slug(benchmark), administrator(), read_config(config)
        seen = config_file.stored_digest(slug)
        name, url = mining.locate(repo, _config(slug, given), host_paths=True)
        export = options["issues"]
        issues = read_issues(export.expanduser(), str(export)) if export else {}
        history = mining.open_history(url)
        history.changes(since)  # Refuses an empty repository or an unknown date before anything is stored.

        importing.import_records(slug, [], seen=seen, user=user, **given)
        repository = mining.set_up(
            Benchmark.objects.get(slug=slug),
            name,
            url,
            user=user,
            since=since,
            paths=options["path"],
            limit=limit,
            accept=accept,
            every_hours=every,
        )
        mined_prompts.store_issues(repository, issues)
        if goal:
            self._mine_until(repository, goal, user, limit)
            return
        found = mining.find_candidates(repository, history, self.progress).candidates
        self.progress(f"Found {count(len(found), 'new candidate')} in {name}.")
        waiting = repository.candidates.filter(state=Candidate.State.PROPOSED)
        if accept:
            if tasks := candidates.accept(waiting, user, self.progress):
                self.progress(f"Made {count(len(tasks), 'task')}. Next: goldrun validate --benchmark {slug}")
            for task in tasks:
                self.row({"task": task.key, "task_type": task.task_type, "state": task.state})
            return
        candidates.check(waiting, user, lambda message: None)
        for candidate in found:
            for task_type in candidate.task_types:
                self.row({"task": candidate.key, "task_type": task_type, "state": candidate.state})
        if waiting.exists():
            self.progress(
                f"`goldrun serve` validates and audits them, and shows them at /b/{slug}/curate/. "
                "Or run this again with --accept."
            )

    def _mine_until(
        self, repository: MinedRepository, goal: int, user: User | None, limit: int | None
    ) -> None:
        mining_goals.start(repository, goal, user, limit=limit)
        try:
            self._follow(repository)
        finally:
            mining_goals.stop(repository)
        progress, slug = mining_goals.progress_of(repository), repository.benchmark.slug
        funnel = progress.funnel
        self.progress(f"{count(len(funnel.places), 'candidate')} in {duration(progress.seconds)}:")
        for label, number in funnel.rows:
            self.progress(f"{number:>6,}  {label}")
        keys = [place.candidate.key for place in funnel.at(Stage.FIT)]
        for task in repository.benchmark.tasks.in_use().filter(key__in=keys).order_by("key", "pk"):
            self.row({"task": task.key, "task_type": task.task_type, "state": task.state})
        if repository.goal_state == MinedRepository.GoalState.FAILED:
            raise PlatformError(f"{repository.goal_reason} Run this again to go on.")
        if repository.goal_state != MinedRepository.GoalState.REACHED:
            self.progress(f"Only {progress.fit:,} of the {goal:,} were found. {repository.goal_reason}")
        self.progress(
            f"Next: `goldrun serve` validates the other task types. See the rest at /b/{slug}/mine/."
        )

    def _follow(self, repository: MinedRepository) -> None:
        said: object = None
        with OwnRuns() as own:
            while mining_goals.is_running(repository):
                mining_goals.queue_step(repository.pk)
                if not (runs := mining_goals.open_runs(repository)):
                    time.sleep(POLL_SECONDS)
                own.add(*runs)
                for run in own.as_they_end(runs[:1], self.progress):
                    if run.reason and not (run.version_id or run.verdict):
                        self.progress(run.reason)
                now = mining_goals.progress_of(repository)
                if said != (said := (now.fit, now.funnel.fell_out)):
                    left = f" About {roughly(now.seconds_left)} left." if now.seconds_left else ""
                    self.progress(
                        f"{now.fit:,} of {now.goal:,} fit, and {now.funnel.fell_out:,} fell out.{left}"
                    )


def _config(slug: str, given: dict[str, Any]) -> Config:
    if given:
        return parse_config(given["config_text"], given["config_folder"])
    known = Benchmark.objects.filter(slug=slug).first()
    return mining.config_of(known) if known else Config()
