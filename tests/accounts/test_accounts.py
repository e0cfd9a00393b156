import io
import json
import re
from datetime import timedelta

import pytest
from django.contrib import auth
from django.contrib.auth.models import User
from django.core import serializers
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from evaluations.models import Benchmark, Membership, Role, Tool
from evaluations.models.accounts import ApiToken, Invitation, SignInLink
from evaluations.services.people import accounts
from evaluations.services.people.roles import role_of, visible_tools
from tests.support.people import member, signed_in

pytestmark = pytest.mark.django_db

PASSWORD = "a long enough phrase"
NEW_ACCOUNT = {"username": "newcomer", "password1": PASSWORD, "password2": PASSWORD}


@pytest.fixture
def benchmark():
    return Benchmark.objects.create(slug="ours", name="Ours")


def sign_in(password, address="127.0.0.1", **fields):
    client = Client(REMOTE_ADDR=address)
    return client.post("/sign-in/", {"username": "user", "password": password} | fields)


def test_a_link_signs_in_once(client, admin_user):
    path = accounts.sign_in_path(admin_user)
    assert client.head(path).status_code == 405
    assert client.get(path).url == "/"
    assert auth.get_user(client) == admin_user
    client.post("/sign-out/")
    assert "used or has expired" in client.get(path, follow=True).text
    assert auth.get_user(client).is_anonymous


def test_a_link_expires(client, admin_user):
    path = accounts.sign_in_path(admin_user)
    SignInLink.objects.update(expires_at=timezone.now())
    assert client.get(path).url == "/sign-in/"


def test_a_first_password_needs_no_old_one_but_a_second_does():
    client = signed_in(User.objects.create_user("user"))
    assert sign_in("").status_code == 200

    def set_password(password):
        fields = {"action": "password", "new_password1": password, "new_password2": password}
        return client.post("/account/", fields)

    assert "too short" in set_password("short").text
    assert set_password(PASSWORD).status_code == 302
    assert set_password(PASSWORD + "!").status_code == 200
    assert sign_in(PASSWORD, next="/account/").url == "/account/"
    assert sign_in(PASSWORD, next="https://elsewhere.invalid/").url == "/"


def test_wrong_passwords_pause_that_name_at_that_address():
    User.objects.create_user("user", password=PASSWORD)
    assert [sign_in("wrong").status_code for _ in range(5)] == [200, 200, 200, 200, 429]
    assert "Try again in 15 minutes" in sign_in(PASSWORD).text
    assert sign_in(PASSWORD, address="127.0.0.2").status_code == 302


@pytest.mark.parametrize("name", ["a\x00b", "x" * 5000, ""])
def test_an_impossible_name_is_just_refused(name):
    assert sign_in("wrong", username=name).status_code == 200


def test_an_invitation_makes_one_account_with_its_role(benchmark, client):
    maintainer = signed_in(member(benchmark, Role.MAINTAINER))
    link = maintainer.post("/b/ours/members/", {"role": Role.EVALUATOR.value}, follow=True).context["link"]
    assert client.post(link, NEW_ACCOUNT | {"password2": "other"}).status_code == 200
    assert client.post(link, NEW_ACCOUNT).url == "/b/ours/"
    assert role_of(auth.get_user(client), benchmark) == Role.EVALUATOR
    assert Client().post(link, NEW_ACCOUNT | {"username": "second"}).status_code == 404
    assert not User.objects.filter(username="second").exists()


@pytest.mark.parametrize("invited", [Role.VIEWER, Role.MAINTAINER])
def test_an_invitation_raises_a_role_and_never_lowers_one(benchmark, admin_user, invited):
    user = member(benchmark, Role.EVALUATOR)
    signed_in(user).post(accounts.invite(benchmark, invited, by=admin_user))
    assert role_of(user, benchmark) == max(invited, Role.EVALUATOR)


def test_an_invitation_ends_with_time_revoking_or_its_maintainer(benchmark, admin_client, admin_user, client):
    leaver = member(benchmark, Role.MAINTAINER, "leaver")
    member(benchmark, Role.MAINTAINER)
    paths = [accounts.invite(benchmark, Role.VIEWER, by=user) for user in (admin_user, admin_user, leaver)]
    assert {client.get(path).status_code for path in paths} == {200}
    expired, revoked, _ = Invitation.objects.order_by("pk")
    Invitation.objects.filter(pk=expired.pk).update(expires_at=timezone.now() - timedelta(seconds=1))
    admin_client.post(f"/b/ours/members/invitations/{revoked.pk}/revoke/")
    admin_client.post(f"/b/ours/members/{leaver.pk}/", {"role": ""})
    assert {client.get(path).status_code for path in paths} == {404}
    assert role_of(leaver, benchmark) is None


def test_the_only_maintainer_stays(benchmark):
    user = member(benchmark, Role.MAINTAINER)
    page = signed_in(user).post(f"/b/ours/members/{user.pk}/", {"role": 1}, follow=True).text
    assert "only maintainer" in page
    assert Membership.objects.get().role == Role.MAINTAINER


def test_a_maintainer_opens_and_closes_a_benchmark(benchmark, admin_client, client):
    for answer, status in [("yes", 200), ("no", 302)]:
        admin_client.post("/b/ours/members/visibility/", {"public": answer})
        assert client.get("/b/ours/leaderboards/").status_code == status


def test_a_token_is_shown_once_and_only_its_owner_revokes_it(benchmark):
    owner = signed_in(member(benchmark, Role.VIEWER))
    page = owner.post("/account/", {"action": "token", "name": "laptop"}, follow=True).text
    secret = re.search(r"goldrun_[\w-]{43}", page)[0]
    assert secret not in owner.get("/account/").text
    revoke = f"/account/tokens/{accounts.find_token(secret).pk}/revoke/"
    assert signed_in(member(benchmark, None)).post(revoke).status_code == 404
    owner.post(revoke)
    assert accounts.find_token(secret) is None


def test_the_token_command_ties_a_token_to_a_tool(admin_user):
    out = io.StringIO()
    call_command("token", "admin", "--tool_name", "Helper", "--json", stdout=out)
    secret = json.loads(out.getvalue())["token"]
    assert (accounts.find_token(secret).user, accounts.find_token(secret).tool.name) == (admin_user, "Helper")
    User.objects.update(is_active=False)
    assert accounts.find_token(secret) is None


def test_no_secret_is_stored(benchmark, admin_user):
    paths = [accounts.sign_in_path(admin_user), accounts.invite(benchmark, Role.VIEWER, by=admin_user)]
    secrets = [accounts.create_token(admin_user), *(path.split("/")[2] for path in paths)]
    stored = serializers.serialize(
        "json", [model.objects.get() for model in (ApiToken, Invitation, SignInLink)]
    )
    assert not any(secret[-20:] in stored for secret in secrets)


def test_a_private_benchmarks_tools_are_private(duel):
    Tool.objects.create(name="Unused")
    outsider, viewer = (member(duel[0].benchmark, role) for role in (None, Role.VIEWER))
    assert [tool.name for tool in visible_tools(outsider)] == ["Unused"]
    assert visible_tools(viewer).count() == 3
