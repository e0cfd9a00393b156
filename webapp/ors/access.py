"""Who is calling, and which benchmark, task and session they mean."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any

from django.http import HttpRequest, JsonResponse
from django.http.response import HttpResponseBase
from django.views.decorators.csrf import csrf_exempt

from evaluations.errors import InputError, LimitError
from evaluations.models import Benchmark, Task
from evaluations.models.accounts import ApiToken
from evaluations.models.assistants import Episode, Session
from evaluations.models.fields import storable
from evaluations.services.assistants import launches, ors_sessions
from evaluations.services.people import permissions
from evaluations.services.people.roles import visible_benchmarks
from webapp.access import Rule, View, allow, bearer_token

SPLIT = "test"


class Refused(Exception):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


@dataclass
class Caller:
    request: HttpRequest
    token: ApiToken
    environment: str  # From the path, or "".

    @cached_property
    def body(self) -> dict[str, Any]:
        try:
            body = json.loads(self.request.body or b"{}")
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise Refused(422, "The body must be a JSON object.")
        return body

    def benchmark(self, name: str = "") -> Benchmark:
        """Never a guess: a client that got the wrong environment would not notice."""
        name = name or self.named_environment
        if not name:
            raise Refused(404, "Name the environment, in the path or in X-Deployment.")
        alike = [each for each in visible_benchmarks(self.token.user) if each.slug.lower() == name.lower()]
        alike = alike or list(visible_benchmarks(self.token.user).filter(former_slugs__slug=storable(name)))
        if not alike:
            raise Refused(404, f"There is no environment {name!r}.")
        return next((each for each in alike if each.slug == name), alike[0])

    @property
    def named_environment(self) -> str:
        return self.environment or self.request.headers.get("X-Deployment", "").rpartition("/")[2]

    @property
    def session_key(self) -> str:
        key = self.request.headers.get("X-Session-ID", "")
        if not 0 < len(key) <= 100 or not key.isprintable():
            raise Refused(400, "Send the id from /create_session in X-Session-ID.")
        return f"{self.token.pk}:{key}"

    def find_session(self) -> Session | None:
        return Session.objects.select_related("episode__run").filter(key=self.session_key).first()

    def live_session(self) -> Session:
        session = self.find_session()
        if session is None or session.closed:
            raise Refused(
                404, "This session has no episode: it was never created, or was deleted or expired."
            )
        ors_sessions.touch(session)
        return session

    def episode(self) -> Episode:
        """A session created by index alone begins here, where its environment is first named."""
        session = self.live_session()
        if session.episode is None:
            return self.begin(session, self.benchmark())
        self._check_evaluator(session.episode.run.benchmark)
        return session.episode

    def begin(self, session: Session, benchmark: Benchmark) -> Episode:
        self._check_evaluator(benchmark)
        if "id" not in session.wanted:
            return ors_sessions.begin(session, task_at(benchmark, session.wanted["index"]))
        if task := launches.open_tasks(benchmark).filter(pk=session.wanted["id"]).first():
            return ors_sessions.begin(session, task)
        raise Refused(400, f"{benchmark.slug} has no open task with the id {session.wanted['id']}.")

    def whole_number(self, name: str, source: Any = None) -> int:
        value = (self.body if source is None else source).get(name)
        if isinstance(value, bool) or not isinstance(value, int) or abs(value) >= 2**31:
            raise Refused(422, f"{name} must be a whole number.")
        return value

    def check_split(self) -> None:
        if self.body.get("split") != SPLIT:
            raise Refused(400, f'The only split is "{SPLIT}".')

    def _check_evaluator(self, benchmark: Benchmark) -> None:
        if not permissions.may_evaluate(self.token.user, benchmark):
            raise Refused(403, f"Episodes need the evaluator role in {benchmark.slug}.")


def task_at(benchmark: Benchmark, index: int) -> Task:
    tasks = launches.open_tasks(benchmark)
    count = tasks.count()
    if not -count <= index < count:
        raise Refused(400, f"There is no task {index}: {benchmark.slug} has {count}.")
    return tasks[index % count]


def route(method: str) -> Callable[[Callable[[Caller], Any]], View]:
    """Make a view of a function that takes a `Caller` and returns a response or JSON data."""

    def decorate(answer: Callable[[Caller], Any]) -> View:
        @wraps(answer)
        def view(request: HttpRequest, environment: str = "") -> HttpResponseBase:
            try:
                if not (token := bearer_token(request)):
                    raise Refused(401, "Send an API token in X-API-Key. `goldrun token` makes one.")
                if request.method != method:
                    raise Refused(405, f"Use {method}.")
                result = answer(Caller(request, token, environment))
            except Refused as refusal:
                return JsonResponse({"detail": str(refusal)}, status=refusal.status)
            except LimitError as error:
                return JsonResponse({"detail": str(error)}, status=429, headers={"Retry-After": "5"})
            except InputError as error:
                return JsonResponse({"detail": str(error)}, status=400)
            return result if isinstance(result, HttpResponseBase) else JsonResponse(result, safe=False)

        return csrf_exempt(allow(Rule.OWN_SECRET)(view))

    return decorate
