"""Signing in and out, and a user's own password and tokens."""

from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from evaluations.services.people import accounts
from evaluations.services.people.roles import visible_tools
from webapp.access import Request, Rule, allow
from webapp.forms.accounts import TokenForm
from webapp.middleware.limits import refusal
from webapp.redirects import forgetting_secret, new_secret, redirect_with_secret

PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"


@allow(Rule.ANYONE)
def sign_in(request: HttpRequest) -> HttpResponseBase:
    return LoginView.as_view(template_name="accounts/sign_in.html", next_page="home")(request)


def locked_out(request: HttpRequest, *arguments: Any) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    message = f"Too many wrong passwords for this name. Try again in {seconds // 60} minutes."
    response = refusal(request, 429, "Signing in is paused", message)
    response["Retry-After"] = seconds
    return response


@allow(Rule.OWN_SECRET)
@require_GET
@never_cache
def sign_in_link(request: HttpRequest, secret: str) -> HttpResponse:
    if user := accounts.use_sign_in_link(secret):
        auth.login(request, user, backend=PASSWORD_BACKEND)
    elif not request.user.is_authenticated:
        messages.warning(
            request, "That link has been used or has expired. Starting the server prints a new one."
        )
        return redirect("sign_in")
    return redirect("home")


@allow(Rule.ANYONE)
@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("sign_in")


@allow(Rule.SIGNED_IN)
@never_cache
def account(request: Request) -> HttpResponse:
    user, action = request.user, request.POST.get("action")
    form_class = PasswordChangeForm if user.has_usable_password() else SetPasswordForm
    password_form = form_class(user, request.POST if action == "password" else None)
    for field in password_form.fields.values():
        field.widget.attrs.pop("autofocus", None)
    password_form.fields["new_password1"].help_text = "At least 10 characters."
    password_form.fields["new_password2"].help_text = ""
    if password_form.is_valid():
        auth.update_session_auth_hash(request, password_form.save())
        messages.success(request, "Your password is set, and your other sessions are signed out.")
        return redirect("account")

    token_form = TokenForm(request.POST if action == "token" else None)
    token_form.fields["tool"].queryset = visible_tools(user)  # type: ignore[attr-defined]
    if token_form.is_valid():
        return redirect_with_secret(request, accounts.create_token(user, **token_form.cleaned_data))
    context = {
        "password_form": password_form,
        "token_form": token_form,
        "new_token": new_secret(request),
        "tokens": user.api_tokens.select_related("tool").order_by("-pk"),
        "memberships": user.memberships.select_related("benchmark"),
    }
    return forgetting_secret(request, render(request, "accounts/account.html", context))


@allow(Rule.SIGNED_IN)
@require_POST
def revoke_token(request: Request, token_id: int) -> HttpResponse:
    get_object_or_404(request.user.api_tokens, pk=token_id).delete()
    messages.success(request, "The token is revoked.")
    return redirect("account")
