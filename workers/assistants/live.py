"""The live sandbox: a task's start tree with its dependencies, and nothing that gives the answer away."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.db import transaction

from evaluations.errors import InputError, LimitError, PlatformError
from evaluations.models import Benchmark, Validation
from evaluations.models.assistants import Episode
from evaluations.sandbox import Command, Sandbox
from evaluations.services.assistants import episodes
from evaluations.services.assistants.ors_sessions import NEEDS_DOCKER
from evaluations.services.assistants.prompts import STATIC_FOLDER
from evaluations.services.grading import solutions, validating
from evaluations.services.storage import mirrors
from evaluations.task_types.placing import place_tree
from evaluations.trees.paths import encode_path
from evaluations.verdicts import Outcome, Verdict
from workers.assistants.folder import WatchedFolder, WatchedImageFolder
from workers.busy_host import rule_out_busy_host
from workers.claims import Claim
from workers.context import WorkerContext
from workers.sandboxes import choose_backend

# Assistants expect a repository. This one has one commit and no remote. Its paths come on stdin.
ONE_COMMIT = """
PATH="$PATH:/opt/goldrun/bin"
[ -d .git ] && exit 0
command -v git || exit 0
git init --quiet --template= && mkdir -p .git/info &&
git config user.name Goldrun && git config user.email goldrun@localhost &&
git update-index --add --remove -z --stdin && git commit --quiet --allow-empty --message Start &&
git ls-files --others --directory --exclude-standard | sed 's,^,/,' > .git/info/exclude
"""


def require_docker(benchmark: Benchmark) -> None:
    try:
        backend = choose_backend(home=settings.GOLDRUN_HOME, bundled=False)
    except InputError as error:
        raise InputError(NEEDS_DOCKER) from error
    if backend.name != "docker":
        raise InputError(NEEDS_DOCKER)
    if choose_backend(home=settings.GOLDRUN_HOME, bundled=benchmark.bundled).name != backend.name:
        raise InputError(
            "Docker works, but it could not get the image that the sample runs in. "
            "Pull that image or set GOLDRUN_DEFAULT_IMAGE, and start Goldrun again."
        )


class Live:
    """One episode, from its sandbox to its submission."""

    sandbox: Sandbox
    _folder: WatchedFolder

    def __init__(self, claim: Claim) -> None:
        require_docker(claim.run.benchmark)
        assert claim.run.version
        self.claim = claim
        self.version = claim.run.version
        self.content = self.version.content
        self.episode = Episode.objects.select_related("launch", "tool", "parent").get(run=claim.run)
        self.episode.run = claim.run
        self.bench = WorkerContext(claim, mirrors.open_mirror(self.version))
        self.start_tree = solutions.start_tree_after(self.version, self.episode.parent)
        self.setup = self.episode.tool.setup
        self.task_type = self.version.task.type
        self.in_place = self.task_type.judged_in_place
        self.user = self.task_type.work_user(self.content)
        self.open_network = False
        self._run_fields: dict[str, Any] = {}
        self._started = time.monotonic()

    def validation(self) -> Validation:
        """Wait until the task has been validated."""
        validation = validating.request_validation(self.version.task)
        while validation.state == Validation.State.RUNNING:
            self.claim.stop.wait(0.25)
            self.claim.check()
            validation = validating.followed(validation)
        if validation.version.question_digest == self.version.question_digest and not self.in_place:
            self.version, self.content = validation.version, validation.version.content  # After a fallback.
        if validation.state == Validation.State.FAILED:
            raise PlatformError(f"The task could not be validated. {validation.reason}")
        return validation

    @contextmanager
    def opened(
        self,
        resources: Mapping[str, Any],
        *,
        network: bool = False,
        volumes: Mapping[str, str] | None = None,
        ignore: Sequence[str] = (),
    ) -> Iterator[None]:
        """`resources` are limits of the recipe, which the task's type may decline."""
        spec = self.task_type.live_spec(self.bench.mirror, self.content, self.start_tree, resources)
        spec = replace(spec, network=spec.network or network, volumes=volumes or {})
        self.open_network = spec.network
        self._run_fields = self.bench.run_fields(spec)
        tree = self.setup.laid_over(self.bench.mirror, self.start_tree)
        with self.bench.sandbox(spec, tree) as self.sandbox:
            if self.in_place:
                self.task_type.prepare(self.sandbox)
            else:
                paths = b"".join(encode_path(path) + b"\0" for path in self.bench.mirror.entries(tree))
                self.bench.run(self.sandbox, "Prepare the folder", Command(ONE_COMMIT, 600, stdin=paths))
            if static := self.task_type.assets_tree(self.content):
                place_tree(self.bench.mirror, self.sandbox, static, STATIC_FOLDER)
            watched = WatchedImageFolder if self.in_place else WatchedFolder
            self._folder = watched(self.sandbox, self.bench.mirror, tree, ignore)
            self._started = time.monotonic()
            yield

    def hand_in(self, reason: str, **details: Any) -> None:
        """Submit what the sandbox holds, and end the run."""
        details["seconds"] = self.seconds
        work: bytes | InputError
        try:
            tree = self.setup.taken_off(self.bench.mirror, self._folder.tree(), self.start_tree)
            work = self.bench.mirror.diff(self.start_tree, tree)
        except LimitError as error:
            work = error
        if not self.in_place:
            return self.end(work, reason, **details)
        # The patch only shows the work here, so one that cannot be made takes nothing from the verdict.
        self.judge(self.task_type.verify(self.bench, self.sandbox, self.content), work, **details)

    def judge(self, outcome: Outcome, work: bytes | InputError = b"", **details: Any) -> None:
        """End with a verdict that was reached in this sandbox."""
        validation = self.validation()
        fields: dict[str, Any] = {"reason": f"The task is quarantined. {validation.reason}"}
        if validation.state == Validation.State.READY:
            fields = self.task_type.judge(self.content, validation.findings, outcome).run_fields()
            try:
                fields["flags"] = [*fields["flags"], *rule_out_busy_host(self.bench, validation, outcome)]
            except PlatformError as error:  # The work cannot be judged again, so it needs a new attempt.
                fields = {"verdict": Verdict.ERROR, "reason": str(error)}
        self.end(work if isinstance(work, bytes) else b"", "", outcome, fields, **details)

    def end(
        self,
        work: bytes | InputError,
        reason: str,
        outcome: Outcome | None = None,
        judged: Mapping[str, Any] | None = None,
        **details: Any,
    ) -> None:
        """`judged` holds the run's verdict, if the work is not to be graded in a fresh container."""
        with transaction.atomic():
            episodes.hand_in(
                self.episode, work, judged_here=bool(judged), open_network=self.open_network, **details
            )
            self.claim.finish(outcome, **{"reason": reason, **self._run_fields, **(judged or {})})

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started
