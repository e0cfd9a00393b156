"""Mining a repository, and deciding on its candidates."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from evaluations.errors import InputError
from evaluations.models import Benchmark, Role, Run, Task
from evaluations.models.mining import Candidate, MinedRepository
from evaluations.run_kinds import RunKind
from evaluations.services.queueing.status import stall_of
from evaluations.services.tasks import candidates, importing, mined_prompts, mining, mining_goals
from evaluations.services.tasks.funnel import PATCHES
from evaluations.wording import count
from webapp.access import Request, allow
from webapp.forms.mining import CandidateForm, MiningForm
from webapp.parameters import whole_number
from webapp.presenters.durations import roughly
from webapp.presenters.patch_text import marked_lines

ROWS_A_PAGE = 50


def _own(benchmark: Benchmark) -> QuerySet[Candidate]:
    return Candidate.objects.filter(repository__benchmark=benchmark).select_related("repository__benchmark")


@allow(Role.MAINTAINER)
@never_cache
def mine(request: Request, benchmark: Benchmark) -> HttpResponse:
    """The form shows the repository that the address names, or else the only one."""
    repositories = list(benchmark.mined_repositories.all())
    wanted = whole_number(request, "repository", repositories[0].pk if len(repositories) == 1 else 0)
    shown = next((each for each in repositories if each.pk == wanted), None)
    posted = request.POST if request.method == "POST" else None
    form = MiningForm(benchmark, request.user, posted, request.FILES or None, repository=shown)
    if form.is_valid():
        said = form.cleaned_data
        try:
            if said["config"] is not None:
                importing.configure(benchmark, said["config"], said["seen"], in_background=True)
        except InputError as error:
            form.refuse(error)
        else:
            settings = form.settings()
            repository = mining.set_up(benchmark, form.name, form.url, user=request.user, **settings)
            mined_prompts.store_issues(repository, said["issues"])
            if said["until_ready"]:
                mining_goals.start(repository, said["until_ready"], request.user)
            else:
                mining.request_mining(repository, request.user, accept=settings["accept"])
            return redirect("mine", benchmark.slug)

    state = request.GET.get("state") if request.GET.get("state") in Candidate.State.values else "proposed"
    counts = dict(_own(benchmark).order_by().values_list("state").annotate(Count("pk")))
    page = Paginator(_own(benchmark).filter(state=state).defer(*PATCHES), ROWS_A_PAGE).get_page(
        request.GET.get("page")
    )
    tasks = list(benchmark.tasks.filter(key__in=[each.key for each in page])) if state == "accepted" else []
    runs = benchmark.runs.filter(kind=RunKind.MINE).exclude(payload__has_key="towards_goal").order_by("-pk")
    funnels = [_funnel(each) for each in repositories]
    places = {place.candidate.pk: place for each in funnels for place in each["progress"].funnel.places}
    context = {
        "form": form,
        "repositories": repositories,
        "shown": shown,
        "run": runs.filter(status__in=Run.OPEN).last() or runs.first(),
        "state": state,
        "tabs": [(each, counts.get(each.value, 0)) for each in Candidate.State],
        "any_found": bool(counts),
        "funnels": [
            each
            for each in funnels
            if each["running"] or each["repository"].goal_reason or each["progress"].funnel.places
        ],
        "page": page,
        "rows": [
            (each, [task for task in tasks if task.key == each.key], places.get(each.pk)) for each in page
        ],
    }
    return render(request, "datasets/mine.html", context, status=400 if form.is_bound else 200)


@allow(Role.MAINTAINER)
@never_cache
def progress(request: Request, benchmark: Benchmark, repository_id: int) -> HttpResponse:
    """The funnel, which the page polls. When the work ends, the whole page is loaded again."""
    context = _funnel(get_object_or_404(benchmark.mined_repositories, pk=repository_id))
    return (
        render(request, "datasets/funnel.html", context) if context["busy"] else HttpResponseClientRefresh()
    )


def _funnel(repository: MinedRepository) -> dict[str, Any]:
    now = mining_goals.progress_of(repository)
    running = repository.goal_state == MinedRepository.GoalState.RUNNING
    waiting = [place.task for place in now.funnel.places if place.candidate.state == Candidate.State.PROPOSED]
    states = [task.state_in_use if task else Task.State.PENDING for task in waiting]
    busy = running or bool(now.funnel.checking)
    return {
        "repository": repository,
        "progress": now,
        "running": running,
        "busy": busy,
        "time_left": now.seconds_left and roughly(now.seconds_left),
        "to_curate": states.count(Task.State.READY),
        "unvalidated": states.count(Task.State.PENDING),
        "stalled": busy and stall_of(repository.benchmark.runs.all()),
    }


@allow(Role.MAINTAINER)
@require_POST
def mine_again(request: Request, benchmark: Benchmark, repository_id: int) -> HttpResponse:
    repository = get_object_or_404(benchmark.mined_repositories, pk=repository_id)
    if "stop" in request.POST:
        mining.stop_schedule(repository)
        messages.success(request, f"{repository} will be mined only when you ask.")
    elif "stop_goal" in request.POST:
        mining_goals.stop(repository)
    elif "resume_goal" in request.POST and repository.goal:
        mining_goals.start(repository, repository.goal, request.user, limit=repository.limit)
    elif "check" in request.POST:
        mining.request_mining(repository, request.user, accept=False)
    else:
        mining.request_mining(repository, request.user, accept=repository.accept)
    return redirect("mine", benchmark.slug)


@allow(Role.MAINTAINER)
@require_POST
def decide(request: Request, benchmark: Benchmark) -> HttpResponse:
    undecided, action = (
        _own(benchmark).exclude(state=Candidate.State.ACCEPTED).defer(*PATCHES),
        request.POST.get("action"),
    )
    ticked = [int(pk) for pk in request.POST.getlist("candidate") if pk.isdecimal() and len(pk) < 18]
    chosen = list(
        undecided.filter(state="proposed") if action == "accept_all" else undecided.filter(pk__in=ticked)
    )
    if not chosen:
        messages.error(request, "Tick at least one candidate first.")
    elif action == "drop":
        for each in chosen:
            candidates.drop(each)
        messages.success(request, f"Dropped {count(len(chosen), 'candidate')}.")
    elif action in ("accept", "accept_all"):
        candidates.request_accepting(benchmark, chosen, request.user)
    return redirect("mine", benchmark.slug)


@allow(Role.MAINTAINER)
@never_cache
def candidate(request: Request, benchmark: Benchmark, candidate_id: int) -> HttpResponse:
    found = get_object_or_404(_own(benchmark), pk=candidate_id)
    accepted, action = found.state == Candidate.State.ACCEPTED, request.POST.get("action")
    form = CandidateForm(found, request.POST if request.method == "POST" else None)
    if action == "drop" and not accepted:
        candidates.drop(found)
        messages.success(request, f"Dropped {found}.")
        return redirect("mine", benchmark.slug)
    if form.is_valid():
        candidates.edit(found, **form.edits())
        if action == "accept" or accepted:
            candidates.request_accepting(benchmark, [found], request.user)
        else:
            messages.success(request, f"Saved {found}.")
        return redirect("mine", benchmark.slug)
    shown = {
        "Gold": found.gold_patch,
        "Hidden tests": found.test_patch,
        "Hunks to complete": found.autocomplete_patch,
    }
    context = {
        "candidate": found,
        "form": form,
        "accepted": accepted,
        "patches": [(title, marked_lines(bytes(patch))) for title, patch in shown.items() if patch],
    }
    return render(request, "datasets/candidate.html", context, status=400 if form.is_bound else 200)
