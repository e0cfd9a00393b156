"""Who belongs to a benchmark, and how they join it."""

from django.contrib import auth, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from evaluations.errors import InputError
from evaluations.models import Benchmark, Role
from evaluations.services.people import accounts, permissions
from evaluations.services.people.roles import set_hides_patches, set_public
from webapp.access import Request, Rule, allow
from webapp.forms.accounts import InvitationForm, NewAccountForm, RoleForm
from webapp.middleware.limits import refusal
from webapp.redirects import forgetting_secret, new_secret, redirect_with_secret
from webapp.views.accounts import PASSWORD_BACKEND


@allow(Role.MAINTAINER)
@never_cache
def members(request: Request, benchmark: Benchmark) -> HttpResponse:
    form = InvitationForm(request.POST or None)
    if form.is_valid():
        link = request.build_absolute_uri(accounts.invite(benchmark, by=request.user, **form.cleaned_data))
        return redirect_with_secret(request, link)
    context = {
        "form": form,
        "link": new_secret(request),
        "roles": Role,
        "memberships": benchmark.memberships.select_related("user").order_by("-role", "user__username"),
        "invitations": benchmark.invitations.filter(expires_at__gt=timezone.now()).order_by("-pk"),
    }
    return forgetting_secret(request, render(request, "accounts/members.html", context))


@allow(Role.MAINTAINER)
@require_POST
def change_role(request: Request, benchmark: Benchmark, user_id: int) -> HttpResponse:
    member = get_object_or_404(benchmark.memberships, user_id=user_id).user
    form = RoleForm(request.POST)
    try:
        if not form.is_valid() or "role" not in request.POST:
            raise InputError("Choose viewer, evaluator or maintainer.")
        accounts.set_role(benchmark, member, role := form.cleaned_data["role"])
    except InputError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"{member}: {Role(role).label.lower() if role else 'removed'}.")
    if not permissions.may_maintain(request.user, benchmark):
        return redirect("home")
    return redirect("members", benchmark.slug)


@allow(Role.MAINTAINER)
@require_POST
def revoke_invitation(request: Request, benchmark: Benchmark, invitation_id: int) -> HttpResponse:
    get_object_or_404(benchmark.invitations, pk=invitation_id).delete()
    messages.success(request, "The invitation is revoked.")
    return redirect("members", benchmark.slug)


@allow(Role.MAINTAINER)
@require_POST
def visibility(request: Request, benchmark: Benchmark) -> HttpResponse:
    if "hides_patches" in request.POST:
        set_hides_patches(benchmark, request.POST["hides_patches"] == "yes")
        messages.success(request, f"Patches are {'hidden' if benchmark.hides_patches else 'open'}.")
        return redirect("members", benchmark.slug)
    set_public(benchmark, request.POST.get("public") == "yes")
    messages.success(request, f"{benchmark} is {'public' if benchmark.public else 'private'}.")
    return redirect("members", benchmark.slug)


@allow(Rule.OWN_SECRET)
@never_cache
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    found = accounts.find_invitation(secret)
    if found is None:
        message = "This invitation has been used, revoked or has expired. Ask a maintainer for a new one."
        return refusal(request, 404, "No such invitation", message)
    posted = request.method == "POST"
    form = None if request.user.is_authenticated else NewAccountForm(request.POST if posted else None)
    if posted and (form is None or form.is_valid()):
        user = form.save(commit=False) if form else request.user
        try:
            accounts.accept_invitation(found, user)  # type: ignore[arg-type]
        except InputError as error:
            return refusal(request, 404, "No such invitation", str(error))
        if form:
            auth.login(request, form.instance, backend=PASSWORD_BACKEND)
        return redirect(found.benchmark)
    return render(request, "accounts/invitation.html", {"invitation": found, "form": form})
